//! The `Float` trait, which generic code uses for any float type.

pub trait Float:
    Element
    + AtomicNumber
    + Default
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
    const NAN: Self;
    const MAX: Self;
    const MIN: Self;
    const MIN_POSITIVE: Self;
    const EPSILON: Self;
    const RADIX: u32;
    const MANTISSA_DIGITS: u32;
    const DIGITS: u32;
    const MIN_EXP: i32;
    const MAX_EXP: i32;
    const MIN_10_EXP: i32;
    const MAX_10_EXP: i32;

    fn from_f32(value: f32) -> Self { intrinsics::cast(value) }
    fn to_f32(self) -> f32 { intrinsics::cast(self) }
    fn to_f64(self) -> f64 { intrinsics::cast(self) }
    fn abs(self) -> Self { intrinsics::abs(self) }
    fn mul_add(self, a: Self, b: Self) -> Self { intrinsics::fma(self, a, b) }
    fn is_subnormal(self) -> bool { (self != Self::ZERO) & (self.abs() < Self::MIN_POSITIVE) }
    fn next_down(self) -> Self { -(-self).next_up() }

    fn is_nan(self) -> bool;
    fn is_infinite(self) -> bool;
    fn is_finite(self) -> bool;
    fn is_normal(self) -> bool;
    fn is_sign_positive(self) -> bool;
    fn is_sign_negative(self) -> bool;
    fn classify(self) -> FpCategory;
    fn total_cmp(&self, other: &Self) -> cmp::Ordering;
    fn signum(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn clamp(self, min: Self, max: Self) -> Self;
    fn next_up(self) -> Self;
    fn from_f64(value: f64) -> Self;

    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn round(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn trunc(self) -> Self;
    fn fract(self) -> Self;
    fn sqrt(self) -> Self;
    fn recip(self) -> Self;
    fn to_degrees(self) -> Self;
    fn to_radians(self) -> Self;
    fn cbrt(self) -> Self;
    fn exp(self) -> Self;
    fn exp2(self) -> Self;
    fn exp_m1(self) -> Self;
    fn ln(self) -> Self;
    fn log2(self) -> Self;
    fn log10(self) -> Self;
    fn ln_1p(self) -> Self;
    fn sin(self) -> Self;
    fn cos(self) -> Self;
    fn tan(self) -> Self;
    fn asin(self) -> Self;
    fn acos(self) -> Self;
    fn atan(self) -> Self;
    fn sinh(self) -> Self;
    fn cosh(self) -> Self;
    fn tanh(self) -> Self;
    fn asinh(self) -> Self;
    fn acosh(self) -> Self;
    fn atanh(self) -> Self;
    fn div_euclid(self, other: Self) -> Self;
    fn rem_euclid(self, other: Self) -> Self;
    fn midpoint(self, other: Self) -> Self;
    fn powf(self, n: Self) -> Self;
    fn log(self, base: Self) -> Self;
    fn hypot(self, other: Self) -> Self;
    fn atan2(self, other: Self) -> Self;
    fn powi(self, n: i32) -> Self;
    fn sin_cos(self) -> (Self, Self);
    fn rsqrt(self) -> Self;
    fn exp10(self) -> Self;
    fn sin_pi(self) -> Self;
    fn cos_pi(self) -> Self;
    fn erf(self) -> Self;
    fn erfc(self) -> Self;
    fn gamma(self) -> Self;
    fn ln_gamma(self) -> Self;
}

// `f16` and `bf16` compute in `f32`, and round the result.
#[each(T = [f32, f64, F16, BF16], W = [f32, f64, f32, f32])]
impl Float for T {
    const ZERO: T = 0.0f32 as T;
    const ONE: T = 1.0f32 as T;
    const INFINITY: T = T::INFINITY;
    const NEG_INFINITY: T = T::NEG_INFINITY;
    const NAN: T = T::NAN;
    const MAX: T = T::MAX;
    const MIN: T = T::MIN;
    const MIN_POSITIVE: T = T::MIN_POSITIVE;
    const EPSILON: T = T::EPSILON;
    const RADIX: u32 = T::RADIX;
    const MANTISSA_DIGITS: u32 = T::MANTISSA_DIGITS;
    const DIGITS: u32 = T::DIGITS;
    const MIN_EXP: i32 = T::MIN_EXP;
    const MAX_EXP: i32 = T::MAX_EXP;
    const MIN_10_EXP: i32 = T::MIN_10_EXP;
    const MAX_10_EXP: i32 = T::MAX_10_EXP;

    fn is_nan(self) -> bool { T::is_nan(self) }
    fn is_infinite(self) -> bool { T::is_infinite(self) }
    fn is_finite(self) -> bool { T::is_finite(self) }
    fn is_normal(self) -> bool { T::is_normal(self) }
    fn is_sign_positive(self) -> bool { T::is_sign_positive(self) }
    fn is_sign_negative(self) -> bool { T::is_sign_negative(self) }
    fn classify(self) -> FpCategory { T::classify(self) }
    fn total_cmp(&self, other: &T) -> cmp::Ordering { T::total_cmp(self, other) }
    fn signum(self) -> T { T::signum(self) }
    fn copysign(self, sign: T) -> T { T::copysign(self, sign) }
    fn min(self, other: T) -> T { T::min(self, other) }
    fn max(self, other: T) -> T { T::max(self, other) }
    fn clamp(self, min: T, max: T) -> T { T::clamp(self, min, max) }
    fn next_up(self) -> T { self.__next_up() }
    fn from_f64(value: f64) -> T { T::__from_f64(value) }

    fn floor(self) -> T { W::floor(self as W) as T }
    fn ceil(self) -> T { W::ceil(self as W) as T }
    fn round(self) -> T { W::round(self as W) as T }
    fn round_ties_even(self) -> T { W::round_ties_even(self as W) as T }
    fn trunc(self) -> T { W::trunc(self as W) as T }
    fn fract(self) -> T { W::fract(self as W) as T }
    fn sqrt(self) -> T { W::sqrt(self as W) as T }
    fn recip(self) -> T { W::recip(self as W) as T }
    fn to_degrees(self) -> T { W::to_degrees(self as W) as T }
    fn to_radians(self) -> T { W::to_radians(self as W) as T }
    fn cbrt(self) -> T { W::cbrt(self as W) as T }
    fn exp(self) -> T { W::exp(self as W) as T }
    fn exp2(self) -> T { W::exp2(self as W) as T }
    fn exp_m1(self) -> T { W::exp_m1(self as W) as T }
    fn ln(self) -> T { W::ln(self as W) as T }
    fn log2(self) -> T { W::log2(self as W) as T }
    fn log10(self) -> T { W::log10(self as W) as T }
    fn ln_1p(self) -> T { W::ln_1p(self as W) as T }
    fn sin(self) -> T { W::sin(self as W) as T }
    fn cos(self) -> T { W::cos(self as W) as T }
    fn tan(self) -> T { W::tan(self as W) as T }
    fn asin(self) -> T { W::asin(self as W) as T }
    fn acos(self) -> T { W::acos(self as W) as T }
    fn atan(self) -> T { W::atan(self as W) as T }
    fn sinh(self) -> T { W::sinh(self as W) as T }
    fn cosh(self) -> T { W::cosh(self as W) as T }
    fn tanh(self) -> T { W::tanh(self as W) as T }
    fn asinh(self) -> T { W::asinh(self as W) as T }
    fn acosh(self) -> T { W::acosh(self as W) as T }
    fn atanh(self) -> T { W::atanh(self as W) as T }
    fn div_euclid(self, other: T) -> T { W::div_euclid(self as W, other as W) as T }
    fn rem_euclid(self, other: T) -> T { W::rem_euclid(self as W, other as W) as T }
    fn midpoint(self, other: T) -> T { W::midpoint(self as W, other as W) as T }
    fn powf(self, n: T) -> T { W::powf(self as W, n as W) as T }
    fn log(self, base: T) -> T { W::log(self as W, base as W) as T }
    fn hypot(self, other: T) -> T { W::hypot(self as W, other as W) as T }
    fn atan2(self, other: T) -> T { W::atan2(self as W, other as W) as T }
    fn powi(self, n: i32) -> T { W::powi(self as W, n) as T }
    fn sin_cos(self) -> (T, T) { let (sin, cos) = W::sin_cos(self as W); (sin as T, cos as T) }
    fn rsqrt(self) -> T { intrinsics::approx_rsqrt(self as W) as T }
    fn exp10(self) -> T { W::__exp10(self as W) as T }
    fn sin_pi(self) -> T { W::__sin_pi(self as W) as T }
    fn cos_pi(self) -> T { W::__cos_pi(self as W) as T }
    fn erf(self) -> T { W::__erf(self as W) as T }
    fn erfc(self) -> T { W::__erfc(self as W) as T }
    fn gamma(self) -> T { W::__gamma(self as W) as T }
    fn ln_gamma(self) -> T { W::__ln_gamma(self as W) as T }
}

#[each(T = FLOATS)]
impl T {
    fn __from_f64(value: f64) -> T { value as T }
    fn __next_up(self) -> T { self.next_up() }
}

#[each(T = HALVES)]
impl T {
    fn __from_f64(value: f64) -> T { T::from_f64(value) }

    fn __next_up(self) -> T {
        let bits = self.to_bits();
        let next = T::from_bits(if self == T::ZERO { 1 } else if self > T::ZERO { bits + 1 } else { bits - 1 });
        if self < T::INFINITY { next } else { self }
    }
}
