//! The methods of floats whose results are exact, or correctly rounded.

impl f32 {
    const MANTISSA_DIGITS: u32 = 24;
    const DIGITS: u32 = 6;
    const MIN_EXP: i32 = -125;
    const MAX_EXP: i32 = 128;
    const MIN_10_EXP: i32 = -37;
    const MAX_10_EXP: i32 = 38;
}

impl f64 {
    const MANTISSA_DIGITS: u32 = 53;
    const DIGITS: u32 = 15;
    const MIN_EXP: i32 = -1021;
    const MAX_EXP: i32 = 1024;
    const MIN_10_EXP: i32 = -307;
    const MAX_10_EXP: i32 = 308;
}

#[each(T = FLOATS, Bits = [u32, u64])]
impl T {
    const RADIX: u32 = 2;
    const INFINITY: T = 1.0 / 0.0;
    const NEG_INFINITY: T = -T::INFINITY;
    const NAN: T = T::from_bits(T::INFINITY.to_bits() | 1 << (T::MANTISSA_DIGITS - 2));
    const MAX: T = T::from_bits(T::INFINITY.to_bits() - 1);
    const MIN: T = -T::MAX;
    const MIN_POSITIVE: T = T::from_bits(1 << (T::MANTISSA_DIGITS - 1));
    const EPSILON: T = T::from_bits(T::to_bits(1.0) + 1) - 1.0;

    fn to_bits(self) -> Bits { intrinsics::reinterpret(self) }
    fn from_bits(bits: Bits) -> T { intrinsics::reinterpret(bits) }
}

#[each(T = FLOATS, Bits = [u32, u64])]
impl T {
    fn abs(self) -> T { intrinsics::abs(self) }
    fn sqrt(self) -> T { intrinsics::sqrt(self) }
    fn floor(self) -> T { intrinsics::floor(self) }
    fn ceil(self) -> T { intrinsics::ceil(self) }
    fn trunc(self) -> T { intrinsics::trunc(self) }
    fn round_ties_even(self) -> T { intrinsics::round_ties_even(self) }
    fn mul_add(self, a: T, b: T) -> T { intrinsics::fma(self, a, b) }

    fn copysign(self, sign: T) -> T {
        T::from_bits(self.abs().to_bits() | sign.to_bits() & !(Bits::MAX >> 1))
    }

    fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "min > max, or either was NaN. min = {min:?}, max = {max:?}");
        if self < min { min } else if self > max { max } else { self }
    }
}

// `min` and `max` have their own `impl`, since calling an integer's method of that name parses the whole `impl`.
#[each(T = FLOATS)]
impl T {
    fn min(self, other: T) -> T { intrinsics::min(self, other) }
    fn max(self, other: T) -> T { intrinsics::max(self, other) }
}

#[each(T = FLOATS)]
impl T {
    fn recip(self) -> T { 1.0 / self }
    fn fract(self) -> T { self - self.trunc() }
    fn signum(self) -> T { if self.is_nan() { T::NAN } else { T::copysign(1.0, self) } }
    fn to_degrees(self) -> T { self * 57.295779513082320876798154814105 }
    fn to_radians(self) -> T { self * (f64::consts::PI as T / 180.0) }

    /// Rounds half away from zero. Adding the largest float below 0.5 carries only values that are at least halfway.
    fn round(self) -> T { (self + T::copysign(0.5 - 0.25 * T::EPSILON, self)).trunc() }

    fn powi(self, exponent: i32) -> T {
        // A square is an ordinary product, so that a sum of squares fuses as it does when it is written with `*`.
        if exponent == 2 {
            return intrinsics::wrapping_mul(self, self);
        }
        let power = power_by(self, exponent.unsigned_abs(), 1.0, |a: T, b: T| a * b);
        if exponent < 0 { 1.0 / power } else { power }
    }
}

#[each(T = FLOATS)]
impl T {
    fn div_euclid(self, other: T) -> T {
        let quotient = (self / other).trunc();
        if self % other < 0.0 { if other > 0.0 { quotient - 1.0 } else { quotient + 1.0 } } else { quotient }
    }

    fn rem_euclid(self, other: T) -> T {
        let rest = self % other;
        if rest < 0.0 { rest + other.abs() } else { rest }
    }

    fn midpoint(self, other: T) -> T {
        let sum = self + other;
        if sum.is_finite() { sum / 2.0 } else { self / 2.0 + other / 2.0 }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum FpCategory {
    Nan,
    Infinite,
    Zero,
    Subnormal,
    Normal,
}

#[each(T = FLOATS, Signed = [i32, i64])]
impl T {
    fn is_nan(self) -> bool { self != self }
    fn is_infinite(self) -> bool { self.abs() == T::INFINITY }
    fn is_finite(self) -> bool { self.abs() < T::INFINITY }
    fn is_normal(self) -> bool { self.is_finite() & (self.abs() >= T::MIN_POSITIVE) }
    fn is_subnormal(self) -> bool { (self != 0.0) & (self.abs() < T::MIN_POSITIVE) }
    fn is_sign_negative(self) -> bool { (self.to_bits() as Signed) < 0 }
    fn is_sign_positive(self) -> bool { !self.is_sign_negative() }

    fn classify(self) -> FpCategory {
        match self {
            _ if self.is_nan() => FpCategory::Nan,
            _ if self.is_infinite() => FpCategory::Infinite,
            _ if self.is_normal() => FpCategory::Normal,
            _ if self == 0.0 => FpCategory::Zero,
            _ => FpCategory::Subnormal,
        }
    }
}

#[each(T = FLOATS, Signed = [i32, i64])]
impl T {
    fn total_cmp(&self, other: &T) -> cmp::Ordering {
        let rank = |bits: Signed| if bits < 0 { bits ^ Signed::MAX } else { bits };
        rank(self.to_bits() as Signed).cmp(&rank(other.to_bits() as Signed))
    }

    fn next_up(self) -> T {
        let bits = self.to_bits();
        if !(self < T::INFINITY) {
            return self;
        }
        T::from_bits(if self == 0.0 { 1 } else if self > 0.0 { bits + 1 } else { bits - 1 })
    }

    fn next_down(self) -> T { -(-self).next_up() }
}

/// The operator `%` on floats, for which GPUs have no exact instruction.
trait FloatRem {
    fn float_rem(self, divisor: Self) -> Self;
}

#[each(T = FLOATS, Bits = [u32, u64])]
impl FloatRem for T {
    fn float_rem(self, divisor: T) -> T {
        let (x, y) = (self.abs(), divisor.abs());
        if !(x < T::INFINITY && y > 0.0) {
            return T::NAN;
        }
        if x < y {
            return self;
        }
        // `x` less any whole multiple of `y` is a multiple of `y`'s last place, so it is exact if it is smaller than
        // `y`. An estimate of the quotient gets that close, unless the quotient is large.
        let near = (x * intrinsics::approx_recip_seed(y)).round_ties_even().mul_add(-y, x);
        if near.abs() < y {
            return (if near < 0.0 { near + y } else { near }).copysign(self);
        }
        // Each operand is an integer times a power of two, so this is an integer remainder, taken some bits at a time.
        let fraction_bits = T::MANTISSA_DIGITS - 1;
        let split = |value: T| {
            let exponent = intrinsics::max((value.to_bits() >> fraction_bits) as u32, 1);
            (value.to_bits() as u64 - ((exponent as u64 - 1) << fraction_bits), exponent)
        };
        let ((mut rest, mut exponent), (modulus, last_exponent)) = (split(x), split(y));
        loop {
            let shift = intrinsics::min(exponent - last_exponent, 64 - T::MANTISSA_DIGITS);
            rest = intrinsics::unchecked_rem(rest << shift, modulus);
            exponent -= shift;
            if exponent == last_exponent {
                break;
            }
        }
        let is_normal = exponent > fraction_bits;
        let unit = if is_normal { ((exponent - fraction_bits) as Bits) << fraction_bits } else { 1 << (exponent - 1) };
        (rest as T * T::from_bits(unit)).copysign(self)
    }
}
