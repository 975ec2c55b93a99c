//! The building blocks of the approximate functions. Their operators never fuse, so a result does not depend on the
//! kernel's `fma` option. A *pair* of floats is a number with twice the precision: the sum of a high part and a low
//! part.

// The high word has the sign and the exponent, and a GPU works on it with one instruction.
impl f32 {
    const __IS_DOUBLE: bool = false;
    const __EXPONENT_SHIFT: u32 = 23;

    fn __either(single: f32, _double: f64) -> f32 { single }
    fn __high(self) -> i32 { self.to_bits() as i32 }
    fn __with_high(self, high: i32) -> f32 { f32::from_bits(high as u32) }
}

impl f64 {
    const __IS_DOUBLE: bool = true;
    const __EXPONENT_SHIFT: u32 = 20;

    fn __either(_single: f32, double: f64) -> f64 { double }
    fn __high(self) -> i32 { (self.to_bits() >> 32) as i32 }
    fn __with_high(self, high: i32) -> f64 { f64::from_bits((high as u64) << 32 | self.to_bits() & 0xffff_ffff) }
}

#[each(T = FLOATS)]
impl T {
    /// Adding this constant rounds a small number to an integer, which is left in the lowest bits of the sum.
    const __ROUNDER: T = 1.5 / T::EPSILON;

    /// Returns the integer nearest to `self * factor`, as a float and as an `i32`.
    fn __round_product(self, factor: T) -> (T, i32) {
        let sum = self.mul_add(factor, T::__ROUNDER);
        (sum - T::__ROUNDER, sum.to_bits() as i32 - T::__ROUNDER.to_bits() as i32)
    }

    /// Returns `self * 2^k`. Both `self` and the result must be normal.
    fn __scale(self, k: i32) -> T { self.__with_high(self.__high() + (k << T::__EXPONENT_SHIFT)) }

    /// Returns `self * 2^k`, which may overflow or underflow. Half of `k` must be a normal number's exponent.
    fn __scale_far(self, k: i32) -> T { self * T::__scale(1.0, k >> 1) * T::__scale(1.0, k - (k >> 1)) }

    /// Negates `self` if the top bit of `word` is set.
    fn __flip_sign(self, word: i32) -> T { self.__with_high(self.__high() ^ word & i32::MIN) }

    /// Returns the lesser of `self` and `limit`. Unlike `min`, it keeps a NaN.
    fn __at_most(self, limit: T) -> T { if self > limit { limit } else { self } }
}

// These functions skip the special cases that make `/` and `sqrt` slow.
#[each(T = FLOATS)]
impl T {
    /// Returns `1 / self` within 1 ULP, for a normal `self`. A subnormal result is flushed to zero.
    fn __recip(self) -> T {
        let seed = intrinsics::approx_recip_seed(self);
        let error = seed.mul_add(-self, 1.0);
        if T::__IS_DOUBLE { seed.mul_add(error.mul_add(error, error), seed) } else { seed }
    }

    /// Returns `√self`, almost correctly rounded, for zero or a finite number far from subnormal. A negative number
    /// gives NaN.
    fn __sqrt(self) -> T {
        let seed = intrinsics::approx_rsqrt_seed(self + T::MIN_POSITIVE);
        let improve = |root: T| root.mul_add(-root, self).mul_add(0.5 * seed, root);
        let root = improve(self * seed);
        if T::__IS_DOUBLE { improve(root) } else { root }
    }
}
