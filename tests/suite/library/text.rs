//! Characters, and the bytes of ASCII text.

use super::{agrees, pairs};

/// All of Latin-1, and each side of every later boundary.
fn codes() -> Vec<[u32; 2]> {
    let edges = [0x141, 0x161, 0x800, 0xd800, 0xe000, 0x1_0000, 0x11_0000, u32::MAX];
    let codes = (0..256).chain(edges.into_iter().flat_map(|code| [code - 1, code]));
    codes.flat_map(|code| [1, 2, 10, 11, 36, 37].map(|radix| [code, radix])).collect()
}

macro_rules! ascii_test {
    ($test:ident, |$code:ident, $radix:ident, $c:ident| $make:expr, $($case:expr,)*) => {
        agrees!($test, codes(), |[$code, $radix]: [u32; 2]| with { let mut $c = $make; } [
            ($c.is_ascii(), $c.is_ascii_lowercase(), $c.is_ascii_uppercase(), $c.is_ascii_alphabetic()),
            ($c.is_ascii_digit(), $c.is_ascii_alphanumeric(), $c.is_ascii_hexdigit(), $c.is_ascii_graphic()),
            ($c.is_ascii_punctuation(), $c.is_ascii_whitespace(), $c.is_ascii_control()),
            ($c.to_ascii_lowercase(), $c.to_ascii_uppercase(), $c.eq_ignore_ascii_case(&b'a'.into())),
            ({ $c.make_ascii_lowercase(); $c }, { $c.make_ascii_uppercase(); $c }),
            $($case,)*
        ]);
    };
}

ascii_test!(bytes, |code, _radix, c| code as u8,);

ascii_test!(
    characters,
    |code, radix, c| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER),
    (char::from_u32(code), char::MIN, char::MAX, c.len_utf8(), c.len_utf16()),
    (c.to_digit(radix), c.is_digit(radix)),
    char::from_digit(code, radix),
);

agrees!(byte_slices, pairs(b"aAzZ@`[{\xc1\xe1"), |text: [u8; 2]| with { let mut text = text; } [
    (text.is_ascii(), text[..0].is_ascii(), text.eq_ignore_ascii_case(b"Az"), text.eq_ignore_ascii_case(b"a")),
    ({ text.make_ascii_lowercase(); text }, { text[1..].make_ascii_uppercase(); text }),
]);
