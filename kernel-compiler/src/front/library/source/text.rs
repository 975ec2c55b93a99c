//! The methods of `char` and of ASCII bytes, except those that need Unicode's tables.

#[each(T = [u8, char])]
impl T {
    fn is_ascii(&self) -> bool { (*self as u32) < 128 }
    fn is_ascii_lowercase(&self) -> bool { self.__is_within(b'a', b'z') }
    fn is_ascii_uppercase(&self) -> bool { self.__is_within(b'A', b'Z') }
    fn is_ascii_alphabetic(&self) -> bool { self.is_ascii_lowercase() | self.is_ascii_uppercase() }
    fn is_ascii_digit(&self) -> bool { self.__is_within(b'0', b'9') }
    fn is_ascii_alphanumeric(&self) -> bool { self.is_ascii_alphabetic() | self.is_ascii_digit() }
    fn is_ascii_hexdigit(&self) -> bool { self.is_ascii_digit() | self.to_ascii_lowercase().__is_within(b'a', b'f') }
    fn is_ascii_graphic(&self) -> bool { self.__is_within(b'!', b'~') }
    fn is_ascii_punctuation(&self) -> bool { self.is_ascii_graphic() & !self.is_ascii_alphanumeric() }
    fn is_ascii_whitespace(&self) -> bool { matches!(*self as char, ' ' | '\t' | '\n' | '\x0c' | '\r') }
    fn is_ascii_control(&self) -> bool { self.is_ascii() & !self.__is_within(b' ', b'~') }

    fn to_ascii_lowercase(&self) -> T { if self.is_ascii_uppercase() { (*self as u8 ^ 32) as T } else { *self } }
    fn to_ascii_uppercase(&self) -> T { if self.is_ascii_lowercase() { (*self as u8 ^ 32) as T } else { *self } }
    fn make_ascii_lowercase(&mut self) { *self = self.to_ascii_lowercase(); }
    fn make_ascii_uppercase(&mut self) { *self = self.to_ascii_uppercase(); }
    fn eq_ignore_ascii_case(&self, other: &T) -> bool { self.to_ascii_lowercase() == other.to_ascii_lowercase() }

    fn __is_within(self, first: u8, last: u8) -> bool { (self >= first as T) & (self <= last as T) }
}

impl char {
    const MIN: char = '\0';
    const MAX: char = '\u{10ffff}';
    const REPLACEMENT_CHARACTER: char = '\u{fffd}';

    fn from_u32(code: u32) -> Option<char> {
        if matches!(code, 0..0xd800 | 0xe000..=0x10ffff) { Some(intrinsics::cast(code)) } else { None }
    }

    fn from_digit(digit: u32, radix: u32) -> Option<char> {
        assert!(radix <= 36, "from_digit: radix is too high (maximum 36)");
        (digit < radix).then(|| (digit as u8 + if digit < 10 { b'0' } else { b'a' - 10 }) as char)
    }

    fn to_digit(self, radix: u32) -> Option<u32> {
        assert!(radix >= 2 && radix <= 36, "to_digit: invalid radix -- radix must be in the range 2 to 36 inclusive");
        let zero = if self.is_ascii_digit() { b'0' } else { b'a' - 10 };
        let digit = (self.to_ascii_lowercase() as u32).wrapping_sub(zero as u32);
        (self.is_ascii_alphanumeric() && digit < radix).then_some(digit)
    }

    fn is_digit(self, radix: u32) -> bool { self.to_digit(radix).is_some() }
    fn len_utf8(self) -> usize { match self as u32 { 0..0x80 => 1, 0x80..0x800 => 2, 0x800..0x10000 => 3, _ => 4 } }
    fn len_utf16(self) -> usize { if (self as u32) < 0x10000 { 1 } else { 2 } }
}

impl [u8] {
    fn is_ascii(&self) -> bool { self.iter().all(u8::is_ascii) }
    fn make_ascii_lowercase(&mut self) { self.iter_mut().for_each(u8::make_ascii_lowercase) }
    fn make_ascii_uppercase(&mut self) { self.iter_mut().for_each(u8::make_ascii_uppercase) }

    fn eq_ignore_ascii_case(&self, other: &[u8]) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a.eq_ignore_ascii_case(b))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct TryFromCharError(());

#[derive(Clone, Copy, PartialEq)]
pub struct CharTryFromError(());

#[each(T = [u8, u16, usize])]
impl TryFrom<char> for T {
    type Error = TryFromCharError;
    fn try_from(value: char) -> Result<T, TryFromCharError> { if value as usize > T::MAX as usize { Err(TryFromCharError(())) } else { Ok(value as T) } }
}

impl TryFrom<u32> for char {
    type Error = CharTryFromError;
    fn try_from(code: u32) -> Result<char, CharTryFromError> { char::from_u32(code).ok_or(CharTryFromError(())) }
}
