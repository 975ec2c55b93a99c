//! Conversions. Numbers have exactly std's impls, since the set of impls decides a literal's inferred type.

pub trait From<T> {
    fn from(value: T) -> Self;
}

pub trait Into<T> {
    fn into(self) -> T;
}

pub trait TryFrom<T> {
    type Error;
    fn try_from(value: T) -> Result<Self, Self::Error>;
}

pub trait TryInto<T> {
    type Error;
    fn try_into(self) -> Result<T, Self::Error>;
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Ord)]
pub enum Infallible {}

pub fn identity<T>(value: T) -> T { value }

impl<T> From<T> for T {
    fn from(value: T) -> T { value }
}

impl<T, U: From<T>> Into<U> for T {
    fn into(self) -> U { U::from(self) }
}

impl<T, U: Into<T>> TryFrom<U> for T {
    type Error = Infallible;
    fn try_from(value: U) -> Result<T, Infallible> { Ok(U::into(value)) }
}

impl<T, U: TryFrom<T>> TryInto<U> for T {
    type Error = U::Error;
    fn try_into(self) -> Result<U, U::Error> { U::try_from(self) }
}

#[each(A = [bool], B = [INTS, FLOATS])]
#[each(A = [u8], B = [u16, u32, u64, u128, usize, i16, i32, i64, i128, isize, FLOATS, char])]
#[each(A = [u16], B = [u32, u64, u128, usize, i32, i64, i128, FLOATS])]
#[each(A = [u32], B = [u64, u128, i64, i128, f64])]
#[each(A = [u64], B = [u128, i128])]
#[each(A = [i8], B = [i16, i32, i64, i128, isize, FLOATS])]
#[each(A = [i16], B = [i32, i64, i128, isize, FLOATS])]
#[each(A = [i32], B = [i64, i128, f64])]
#[each(A = [i64, f32], B = [i128, f64])]
#[each(A = [u8], B = [HALVES])]
#[each(A = [i8], B = [HALVES])]
#[each(A = [F16], B = [FLOATS])]
#[each(A = [BF16], B = [FLOATS])]
#[each(A = [char], B = [u32, u64, u128])]
impl From<A> for B {
    fn from(value: A) -> B { intrinsics::cast(value) }
}

#[each(A = [u8], B = [i8])]
#[each(A = [u16], B = [u8, i8, i16, isize])]
#[each(A = [u32], B = [u8, u16, usize, i8, i16, i32, isize])]
#[each(A = [u64], B = [u8, u16, u32, usize, i8, i16, i32, i64, isize])]
#[each(A = [u128], B = [u8, u16, u32, u64, usize, SIGNED])]
#[each(A = [usize], B = [u8, u16, u32, u64, u128, SIGNED])]
#[each(A = [i8], B = [UNSIGNED])]
#[each(A = [i16], B = [UNSIGNED, i8])]
#[each(A = [i32], B = [UNSIGNED, i8, i16, isize])]
#[each(A = [i64], B = [UNSIGNED, i8, i16, i32, isize])]
#[each(A = [i128], B = [UNSIGNED, i8, i16, i32, i64, isize])]
#[each(A = [isize], B = [UNSIGNED, i8, i16, i32, i64, i128])]
impl TryFrom<A> for B {
    type Error = TryFromIntError;

    fn try_from(value: A) -> Result<B, TryFromIntError> {
        let is_low = B::MIN as i128 > A::MIN as i128 && value < B::MIN as A;
        let is_high = (B::MAX as u128) < A::MAX as u128 && value > B::MAX as A;
        if is_low | is_high { Err(TryFromIntError(())) } else { Ok(value as B) }
    }
}

#[each(T = [u8, u16, u32, u64, u128, i8, i16, i32, i64, i128])]
impl TryFrom<T> for bool {
    type Error = TryFromIntError;
    fn try_from(value: T) -> Result<bool, TryFromIntError> { if value == 0 || value == 1 { Ok(value == 1) } else { Err(TryFromIntError(())) } }
}

impl From<Infallible> for TryFromIntError {
    fn from(never: Infallible) -> Self { match never {} }
}

pub trait AsRef<T> {
    fn as_ref(&self) -> &T;
}

pub trait AsMut<T> {
    fn as_mut(&mut self) -> &mut T;
}

impl<T: AsRef<U>, U> AsRef<U> for &T {
    fn as_ref(&self) -> &U { T::as_ref(*self) }
}

impl<T: AsRef<U>, U> AsRef<U> for &mut T {
    fn as_ref(&self) -> &U { T::as_ref(*self) }
}

impl<T: AsMut<U>, U> AsMut<U> for &mut T {
    fn as_mut(&mut self) -> &mut U { T::as_mut(*self) }
}
