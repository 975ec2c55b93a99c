//! `Wrapping`. Plain integers wrap in GPU code too, but on the host only `Wrapping` does so in every profile.

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Wrapping<T>(pub T);

/// An operand that is a `Wrapping<T>`, or a reference to one.
trait Wrapped<T> {
    fn __unwrap(self) -> T;
}

impl<T> Wrapped<T> for Wrapping<T> {
    fn __unwrap(self) -> T { self.0 }
}

impl<T> Wrapped<T> for &Wrapping<T> {
    fn __unwrap(self) -> T { self.0 }
}

/// The right operand of an assigning operator: a `Wrapping<T>`, a `T`, or a reference to either.
trait Assigned<T> {
    fn __wrapped(self) -> Wrapping<T>;
}

impl<T> Assigned<T> for Wrapping<T> {
    fn __wrapped(self) -> Wrapping<T> { self }
}

impl<T> Assigned<T> for &Wrapping<T> {
    fn __wrapped(self) -> Wrapping<T> { *self }
}

impl<T: Wraps> Assigned<T> for T {
    fn __wrapped(self) -> Wrapping<T> { Wrapping(self) }
}

impl<T: Wraps> Assigned<T> for &T {
    fn __wrapped(self) -> Wrapping<T> { Wrapping(*self) }
}

/// The right operand of a shift: a `usize`, or a reference to one.
trait ShiftCount {
    fn __bits(self) -> u32;
}

impl ShiftCount for usize {
    fn __bits(self) -> u32 { self as u32 }
}

impl ShiftCount for &usize {
    fn __bits(self) -> u32 { *self as u32 }
}

/// The wrapping operations that no single intrinsic provides.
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
impl<T: Wraps, R: Wrapped<T>> Add<R> for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn add(self, rhs: R) -> Wrapping<T> { Add::add(*self, rhs) }
}
impl<T: Wraps, R: Assigned<T>> AddAssign<R> for Wrapping<T> {
    fn add_assign(&mut self, rhs: R) { *self = Add::add(*self, rhs.__wrapped()); }
}

impl<T: Wraps, R: Wrapped<T>> Sub<R> for Wrapping<T> {
    type Output = Self;
    fn sub(self, rhs: R) -> Self { Wrapping(intrinsics::wrapping_sub(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> Sub<R> for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn sub(self, rhs: R) -> Wrapping<T> { Sub::sub(*self, rhs) }
}
impl<T: Wraps, R: Assigned<T>> SubAssign<R> for Wrapping<T> {
    fn sub_assign(&mut self, rhs: R) { *self = Sub::sub(*self, rhs.__wrapped()); }
}

impl<T: Wraps, R: Wrapped<T>> Mul<R> for Wrapping<T> {
    type Output = Self;
    fn mul(self, rhs: R) -> Self { Wrapping(intrinsics::wrapping_mul(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> Mul<R> for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn mul(self, rhs: R) -> Wrapping<T> { Mul::mul(*self, rhs) }
}
impl<T: Wraps, R: Assigned<T>> MulAssign<R> for Wrapping<T> {
    fn mul_assign(&mut self, rhs: R) { *self = Mul::mul(*self, rhs.__wrapped()); }
}

impl<T: Wraps, R: Wrapped<T>> Div<R> for Wrapping<T> {
    type Output = Self;
    fn div(self, rhs: R) -> Self { Wrapping(T::__wrapping_div(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> Div<R> for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn div(self, rhs: R) -> Wrapping<T> { Div::div(*self, rhs) }
}
impl<T: Wraps, R: Assigned<T>> DivAssign<R> for Wrapping<T> {
    fn div_assign(&mut self, rhs: R) { *self = Div::div(*self, rhs.__wrapped()); }
}

impl<T: Wraps, R: Wrapped<T>> Rem<R> for Wrapping<T> {
    type Output = Self;
    fn rem(self, rhs: R) -> Self { Wrapping(T::__wrapping_rem(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> Rem<R> for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn rem(self, rhs: R) -> Wrapping<T> { Rem::rem(*self, rhs) }
}
impl<T: Wraps, R: Assigned<T>> RemAssign<R> for Wrapping<T> {
    fn rem_assign(&mut self, rhs: R) { *self = Rem::rem(*self, rhs.__wrapped()); }
}

impl<T: Wraps, R: Wrapped<T>> BitAnd<R> for Wrapping<T> {
    type Output = Self;
    fn bitand(self, rhs: R) -> Self { Wrapping(intrinsics::bitand(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> BitAnd<R> for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn bitand(self, rhs: R) -> Wrapping<T> { BitAnd::bitand(*self, rhs) }
}
impl<T: Wraps, R: Assigned<T>> BitAndAssign<R> for Wrapping<T> {
    fn bitand_assign(&mut self, rhs: R) { *self = BitAnd::bitand(*self, rhs.__wrapped()); }
}

impl<T: Wraps, R: Wrapped<T>> BitOr<R> for Wrapping<T> {
    type Output = Self;
    fn bitor(self, rhs: R) -> Self { Wrapping(intrinsics::bitor(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> BitOr<R> for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn bitor(self, rhs: R) -> Wrapping<T> { BitOr::bitor(*self, rhs) }
}
impl<T: Wraps, R: Assigned<T>> BitOrAssign<R> for Wrapping<T> {
    fn bitor_assign(&mut self, rhs: R) { *self = BitOr::bitor(*self, rhs.__wrapped()); }
}

impl<T: Wraps, R: Wrapped<T>> BitXor<R> for Wrapping<T> {
    type Output = Self;
    fn bitxor(self, rhs: R) -> Self { Wrapping(intrinsics::bitxor(self.0, rhs.__unwrap())) }
}
impl<T: Wraps, R: Wrapped<T>> BitXor<R> for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn bitxor(self, rhs: R) -> Wrapping<T> { BitXor::bitxor(*self, rhs) }
}
impl<T: Wraps, R: Assigned<T>> BitXorAssign<R> for Wrapping<T> {
    fn bitxor_assign(&mut self, rhs: R) { *self = BitXor::bitxor(*self, rhs.__wrapped()); }
}

impl<T: Wraps, R: ShiftCount> Shl<R> for Wrapping<T> {
    type Output = Self;
    fn shl(self, rhs: R) -> Self { Wrapping(intrinsics::wrapping_shl(self.0, rhs.__bits())) }
}
impl<T: Wraps, R: ShiftCount> Shl<R> for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn shl(self, rhs: R) -> Wrapping<T> { Shl::shl(*self, rhs) }
}
impl<T: Wraps, R: ShiftCount> ShlAssign<R> for Wrapping<T> {
    fn shl_assign(&mut self, rhs: R) { *self = Shl::shl(*self, rhs); }
}

impl<T: Wraps, R: ShiftCount> Shr<R> for Wrapping<T> {
    type Output = Self;
    fn shr(self, rhs: R) -> Self { Wrapping(intrinsics::wrapping_shr(self.0, rhs.__bits())) }
}
impl<T: Wraps, R: ShiftCount> Shr<R> for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn shr(self, rhs: R) -> Wrapping<T> { Shr::shr(*self, rhs) }
}
impl<T: Wraps, R: ShiftCount> ShrAssign<R> for Wrapping<T> {
    fn shr_assign(&mut self, rhs: R) { *self = Shr::shr(*self, rhs); }
}

impl<T: Wraps> Neg for Wrapping<T> {
    type Output = Self;
    fn neg(self) -> Self { Wrapping(self.0.__wrapping_neg()) }
}
impl<T: Wraps> Neg for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn neg(self) -> Wrapping<T> { Neg::neg(*self) }
}

impl<T: Wraps> Not for Wrapping<T> {
    type Output = Self;
    fn not(self) -> Self { Wrapping(intrinsics::not(self.0)) }
}
impl<T: Wraps> Not for &Wrapping<T> {
    type Output = Wrapping<T>;
    fn not(self) -> Wrapping<T> { Not::not(*self) }
}

impl<T: Wraps, R: Wrapped<T>> Sum<R> for Wrapping<T> {
    fn sum<I: Iterator<Item = R>>(items: I) -> Self { items.fold(Wrapping(intrinsics::cast(0)), |sum: Self, item| sum + item) }
}

impl<T: Wraps, R: Wrapped<T>> Product<R> for Wrapping<T> {
    fn product<I: Iterator<Item = R>>(items: I) -> Self { items.fold(Wrapping(intrinsics::cast(1)), |product: Self, item| product * item) }
}

#[each(T = INTS)]
impl Wrapping<T> {
    fn reverse_bits(self) -> Self { Wrapping(self.0.reverse_bits()) }
}
