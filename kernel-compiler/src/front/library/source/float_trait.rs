//! What generic code can do with any float.

pub trait Float:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
{
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const NEG_INFINITY: Self;

    fn from_f32(value: f32) -> Self { intrinsics::cast(value) }
    fn from_f64(value: f64) -> Self { intrinsics::cast(value) }
    fn to_f32(self) -> f32 { intrinsics::cast(self) }
    fn to_f64(self) -> f64 { intrinsics::cast(self) }
    fn abs(self) -> Self { intrinsics::abs(self) }
    fn min(self, other: Self) -> Self { intrinsics::min(self, other) }
    fn max(self, other: Self) -> Self { intrinsics::max(self, other) }
    fn sqrt(self) -> Self { intrinsics::sqrt(self) }
    fn rsqrt(self) -> Self { intrinsics::approx_rsqrt(self) }
    fn mul_add(self, a: Self, b: Self) -> Self { intrinsics::fma(self, a, b) }
    fn clamp(self, min: Self, max: Self) -> Self;
    fn exp(self) -> Self;
}

#[each(T = FLOATS)]
impl Float for T {
    const ZERO: T = 0.0;
    const ONE: T = 1.0;
    const INFINITY: T = T::INFINITY;
    const NEG_INFINITY: T = T::NEG_INFINITY;

    fn clamp(self, min: T, max: T) -> T { T::clamp(self, min, max) }
    fn exp(self) -> T { T::exp(self) }
}
