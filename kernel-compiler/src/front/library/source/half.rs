//! The `half` crate's types, with that crate's results. Their `Float` methods are in `float_trait.rs`.

pub type f16 = F16;
pub type bf16 = BF16;

impl F16 {
    const MANTISSA_DIGITS: u32 = 11;
    const DIGITS: u32 = 3;
    const MIN_EXP: i32 = -13;
    const MAX_EXP: i32 = 16;
    const MIN_10_EXP: i32 = -4;
    const MAX_10_EXP: i32 = 4;
    const EPSILON: F16 = F16::from_bits(0x1400);

    /// Converts through `f32`, and so rounds twice, as `half` does on x86-64.
    fn from_f64(value: f64) -> F16 { value as F16 }
}

impl BF16 {
    const MANTISSA_DIGITS: u32 = 8;
    const DIGITS: u32 = 2;
    const MIN_EXP: i32 = -125;
    const MAX_EXP: i32 = 128;
    const MIN_10_EXP: i32 = -37;
    const MAX_10_EXP: i32 = 38;
    const EPSILON: BF16 = BF16::from_bits(0x3c00);

    fn from_f64(value: f64) -> BF16 { BF16::from_f64_const(value) }
}

#[each(T = HALVES)]
impl T {
    const RADIX: u32 = 2;
    const ZERO: T = 0.0f32 as T;
    const NEG_ZERO: T = -T::ZERO;
    const ONE: T = 1.0f32 as T;
    const NEG_ONE: T = -T::ONE;
    const INFINITY: T = f32::INFINITY as T;
    const NEG_INFINITY: T = -T::INFINITY;
    const NAN: T = f32::NAN as T;
    const MAX: T = T::from_bits(T::INFINITY.to_bits() - 1);
    const MIN: T = -T::MAX;
    const MIN_POSITIVE: T = T::from_bits(1 << (T::MANTISSA_DIGITS - 1));
    const MIN_POSITIVE_SUBNORMAL: T = T::from_bits(1);
    const MAX_SUBNORMAL: T = T::from_bits(T::MIN_POSITIVE.to_bits() - 1);
}

#[each(T = HALVES)]
impl T {
    const E: T = f32::consts::E as T;
    const PI: T = f32::consts::PI as T;
    const FRAC_1_PI: T = f32::consts::FRAC_1_PI as T;
    const FRAC_1_SQRT_2: T = f32::consts::FRAC_1_SQRT_2 as T;
    const FRAC_2_PI: T = f32::consts::FRAC_2_PI as T;
    const FRAC_2_SQRT_PI: T = f32::consts::FRAC_2_SQRT_PI as T;
    const FRAC_PI_2: T = f32::consts::FRAC_PI_2 as T;
    const FRAC_PI_3: T = f32::consts::FRAC_PI_3 as T;
    const FRAC_PI_4: T = f32::consts::FRAC_PI_4 as T;
    const FRAC_PI_6: T = f32::consts::FRAC_PI_6 as T;
    const FRAC_PI_8: T = f32::consts::FRAC_PI_8 as T;
    const LN_10: T = f32::consts::LN_10 as T;
    const LN_2: T = f32::consts::LN_2 as T;
    const LOG10_E: T = f32::consts::LOG10_E as T;
    const LOG10_2: T = f32::consts::LOG10_2 as T;
    const LOG2_E: T = f32::consts::LOG2_E as T;
    const LOG2_10: T = f32::consts::LOG2_10 as T;
    const SQRT_2: T = f32::consts::SQRT_2 as T;
}

#[each(T = HALVES)]
impl T {
    fn to_bits(self) -> u16 { intrinsics::reinterpret(self) }
    fn from_bits(bits: u16) -> T { intrinsics::reinterpret(bits) }
    fn from_f32(value: f32) -> T { value as T }
    fn from_f32_const(value: f32) -> T { value as T }
    fn to_f32(self) -> f32 { self as f32 }
    fn to_f32_const(self) -> f32 { self as f32 }
    fn to_f64(self) -> f64 { self as f64 }
    fn to_f64_const(self) -> f64 { self as f64 }

    /// Converts as `half` does in constants: drops the low 32 bits of `value`, and rounds the rest once.
    fn from_f64_const(value: f64) -> T {
        let high = if value.is_nan() { value } else { f64::from_bits(value.to_bits() >> 32 << 32) };
        let unit = T::MIN_POSITIVE_SUBNORMAL as f64;
        (if high.abs() < f32::MIN_POSITIVE as f64 { (high / unit).round_ties_even() * unit } else { high }) as T
    }
}

#[each(T = HALVES)]
impl T {
    fn to_le_bytes(self) -> [u8; 2] { self.to_bits().to_le_bytes() }
    fn to_be_bytes(self) -> [u8; 2] { self.to_bits().to_be_bytes() }
    fn to_ne_bytes(self) -> [u8; 2] { self.to_le_bytes() }
    fn from_le_bytes(bytes: [u8; 2]) -> T { T::from_bits(u16::from_le_bytes(bytes)) }
    fn from_be_bytes(bytes: [u8; 2]) -> T { T::from_bits(u16::from_be_bytes(bytes)) }
    fn from_ne_bytes(bytes: [u8; 2]) -> T { T::from_le_bytes(bytes) }
}

#[each(T = HALVES)]
impl T {
    fn is_nan(self) -> bool { self != self }
    fn is_infinite(self) -> bool { intrinsics::abs(self) == T::INFINITY }
    fn is_finite(self) -> bool { intrinsics::abs(self) < T::INFINITY }
    fn is_normal(self) -> bool { self.is_finite() & (intrinsics::abs(self) >= T::MIN_POSITIVE) }
    fn is_sign_negative(self) -> bool { (self.to_bits() as i16) < 0 }
    fn is_sign_positive(self) -> bool { !self.is_sign_negative() }
    fn copysign(self, sign: T) -> T { T::from_bits(self.to_bits() & 0x7fff | sign.to_bits() & 0x8000) }
    fn signum(self) -> T { if self.is_nan() { self } else { T::ONE.copysign(self) } }

    fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "assertion failed: min <= max");
        if self < min { min } else if self > max { max } else { self }
    }

    fn classify(self) -> FpCategory {
        let is_subnormal = self != T::ZERO && intrinsics::abs(self) < T::MIN_POSITIVE;
        if is_subnormal { FpCategory::Subnormal } else { (self as f32).classify() }
    }

    fn total_cmp(&self, other: &T) -> cmp::Ordering {
        let rank = |bits: i16| if bits < 0 { bits ^ i16::MAX } else { bits };
        rank(self.to_bits() as i16).cmp(&rank(other.to_bits() as i16))
    }
}

// `min` and `max` have their own `impl`, since calling an integer's method of that name parses the whole `impl`.
#[each(T = HALVES)]
impl T {
    fn min(self, other: T) -> T { if self.is_nan() | (other < self) { other } else { self } }
    fn max(self, other: T) -> T { if self.is_nan() | (other > self) { other } else { self } }
}

#[each(T = HALVES)]
impl<A: Operand<Scalar = T>> Sum<A> for T {
    fn sum<I: Iterator<Item = A>>(items: I) -> T { items.fold(-0.0f32, |sum, item| sum + item.scalar() as f32) as T }
}

#[each(T = HALVES)]
impl<A: Operand<Scalar = T>> Product<A> for T {
    fn product<I: Iterator<Item = A>>(items: I) -> T { items.fold(1.0f32, |all, item| all * item.scalar() as f32) as T }
}
