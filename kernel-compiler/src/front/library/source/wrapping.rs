//! `Wrapping`. Plain integers wrap in GPU code too, but on the host only these do in every profile.

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Wrapping<T>(pub T);

/// An integer, or what holds one, to the right of a `Wrapping<T>`.
trait Wrapped<T> {
    fn __unwrap(self) -> T;
}

impl<T> Wrapped<T> for Wrapping<T> {
    fn __unwrap(self) -> T { self.0 }
}

impl<T, R: Wrapped<T>> Wrapped<T> for &R {
    fn __unwrap(self) -> T { R::__unwrap(*self) }
}

#[each(T = INTS)]
impl Wrapped<T> for T {
    fn __unwrap(self) -> T { self }
}

/// The operations that no one intrinsic gives.
trait Wraps {
    fn __wrapping_div(self, other: Self) -> Self;
    fn __wrapping_rem(self, other: Self) -> Self;
    fn __wrapping_neg(self) -> Self;
}

#[each(T = INTS)]
impl Wraps for T {
    fn __wrapping_div(self, other: T) -> T { self.wrapping_div(other) }
    fn __wrapping_rem(self, other: T) -> T { self.wrapping_rem(other) }
    fn __wrapping_neg(self) -> T { self.wrapping_neg() }
}

impl<T: Wraps, R: Wrapped<T>> Add<R> for Wrapping<T> {
    type Output = Self;
    fn add(self, rhs: R) -> Self { Wrapping(intrinsics::wrapping_add(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> AddAssign<R> for Wrapping<T> {
    fn add_assign(&mut self, rhs: R) { *self = Add::add(*self, rhs); }
}

impl<T: Wraps, R: Wrapped<T>> Sub<R> for Wrapping<T> {
    type Output = Self;
    fn sub(self, rhs: R) -> Self { Wrapping(intrinsics::wrapping_sub(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> SubAssign<R> for Wrapping<T> {
    fn sub_assign(&mut self, rhs: R) { *self = Sub::sub(*self, rhs); }
}

impl<T: Wraps, R: Wrapped<T>> Mul<R> for Wrapping<T> {
    type Output = Self;
    fn mul(self, rhs: R) -> Self { Wrapping(intrinsics::wrapping_mul(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> MulAssign<R> for Wrapping<T> {
    fn mul_assign(&mut self, rhs: R) { *self = Mul::mul(*self, rhs); }
}

impl<T: Wraps, R: Wrapped<T>> Div<R> for Wrapping<T> {
    type Output = Self;
    fn div(self, rhs: R) -> Self { Wrapping(T::__wrapping_div(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> DivAssign<R> for Wrapping<T> {
    fn div_assign(&mut self, rhs: R) { *self = Div::div(*self, rhs); }
}

impl<T: Wraps, R: Wrapped<T>> Rem<R> for Wrapping<T> {
    type Output = Self;
    fn rem(self, rhs: R) -> Self { Wrapping(T::__wrapping_rem(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> RemAssign<R> for Wrapping<T> {
    fn rem_assign(&mut self, rhs: R) { *self = Rem::rem(*self, rhs); }
}

impl<T: Wraps, R: Wrapped<T>> BitAnd<R> for Wrapping<T> {
    type Output = Self;
    fn bitand(self, rhs: R) -> Self { Wrapping(intrinsics::bitand(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> BitAndAssign<R> for Wrapping<T> {
    fn bitand_assign(&mut self, rhs: R) { *self = BitAnd::bitand(*self, rhs); }
}

impl<T: Wraps, R: Wrapped<T>> BitOr<R> for Wrapping<T> {
    type Output = Self;
    fn bitor(self, rhs: R) -> Self { Wrapping(intrinsics::bitor(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> BitOrAssign<R> for Wrapping<T> {
    fn bitor_assign(&mut self, rhs: R) { *self = BitOr::bitor(*self, rhs); }
}

impl<T: Wraps, R: Wrapped<T>> BitXor<R> for Wrapping<T> {
    type Output = Self;
    fn bitxor(self, rhs: R) -> Self { Wrapping(intrinsics::bitxor(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> BitXorAssign<R> for Wrapping<T> {
    fn bitxor_assign(&mut self, rhs: R) { *self = BitXor::bitxor(*self, rhs); }
}

impl<T: Wraps> Shl<usize> for Wrapping<T> {
    type Output = Self;
    fn shl(self, rhs: usize) -> Self { Wrapping(intrinsics::wrapping_shl(self.0, rhs as u32)) }
}
impl<T: Wraps> ShlAssign<usize> for Wrapping<T> {
    fn shl_assign(&mut self, rhs: usize) { *self = Shl::shl(*self, rhs); }
}

impl<T: Wraps> Shr<usize> for Wrapping<T> {
    type Output = Self;
    fn shr(self, rhs: usize) -> Self { Wrapping(intrinsics::wrapping_shr(self.0, rhs as u32)) }
}
impl<T: Wraps> ShrAssign<usize> for Wrapping<T> {
    fn shr_assign(&mut self, rhs: usize) { *self = Shr::shr(*self, rhs); }
}

impl<T: Wraps> Neg for Wrapping<T> {
    type Output = Self;
    fn neg(self) -> Self { Wrapping(self.0.__wrapping_neg()) }
}

impl<T: Wraps> Not for Wrapping<T> {
    type Output = Self;
    fn not(self) -> Self { Wrapping(intrinsics::not(self.0)) }
}

impl<T: Wraps, R: Wrapped<T>> Sum<R> for Wrapping<T> {
    fn sum<I: Iterator<Item = R>>(items: I) -> Self { items.fold(Wrapping(intrinsics::cast(0)), |sum: Self, item| sum + item) }
}

impl<T: Wraps, R: Wrapped<T>> Product<R> for Wrapping<T> {
    fn product<I: Iterator<Item = R>>(items: I) -> Self { items.fold(Wrapping(intrinsics::cast(1)), |product: Self, item| product * item) }
}
