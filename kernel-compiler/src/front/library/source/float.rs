//! The methods of floats whose results are exact, or correctly rounded.

impl f32 {
    const MANTISSA_DIGITS: u32 = 24;
}

impl f64 {
    const MANTISSA_DIGITS: u32 = 53;
}

#[each(T = FLOATS, Bits = [u32, u64])]
impl T {
    const INFINITY: T = 1.0 / 0.0;
    const NEG_INFINITY: T = -T::INFINITY;
    const NAN: T = T::from_bits(T::INFINITY.to_bits() | 1 << (T::MANTISSA_DIGITS - 2));
    const MAX: T = T::from_bits(T::INFINITY.to_bits() - 1);
    const MIN: T = -T::MAX;
    const MIN_POSITIVE: T = T::from_bits(1 << (T::MANTISSA_DIGITS - 1));
    const EPSILON: T = T::from_bits(T::to_bits(1.0) + 1) - 1.0;

    fn to_bits(self) -> Bits { intrinsics::reinterpret(self) }
    fn from_bits(bits: Bits) -> T { intrinsics::reinterpret(bits) }
    fn is_nan(self) -> bool { self != self }
    fn abs(self) -> T { intrinsics::abs(self) }
    fn sqrt(self) -> T { intrinsics::sqrt(self) }
    fn floor(self) -> T { intrinsics::floor(self) }
    fn ceil(self) -> T { intrinsics::ceil(self) }
    fn trunc(self) -> T { intrinsics::trunc(self) }
    fn round_ties_even(self) -> T { intrinsics::round_ties_even(self) }
    fn min(self, other: T) -> T { intrinsics::min(self, other) }
    fn max(self, other: T) -> T { intrinsics::max(self, other) }
    fn mul_add(self, a: T, b: T) -> T { intrinsics::fma(self, a, b) }

    fn copysign(self, sign: T) -> T {
        T::from_bits(self.abs().to_bits() | sign.to_bits() & !(Bits::MAX >> 1))
    }

    fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "min > max, or either was NaN. min = {min:?}, max = {max:?}");
        if self < min { min } else if self > max { max } else { self }
    }
}

/// The operator `%`, for which GPUs have no exact instruction.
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
        // Each is an integer times a power of two, so this is a remainder of integers, taken some bits at a time.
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
