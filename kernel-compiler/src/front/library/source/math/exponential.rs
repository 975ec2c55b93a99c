//! Exponentials. Each is `2^k` for an integer `k`, times a factor near 1. The hardware computes that factor for `f32`,
//! and a series does for `f64`.

impl f32 {
    fn __exp(self) -> f32 { self.__power_of(f32::__LOG2_E) }

    fn __exp2(self) -> f32 {
        // The hardware gives no subnormal results.
        let is_tiny = self < -126.0;
        let power = intrinsics::approx_exp2(if is_tiny { self + 24.0 } else { self });
        if is_tiny { power * f32::__scale(1.0, -24) } else { power }
    }

    /// Returns `base^self`, given `log2(base)` as a pair.
    fn __power_of(self, log2: (f32, f32)) -> f32 {
        let (rest, scale) = self.__split_power(log2, 0);
        intrinsics::approx_exp2(rest) * scale
    }

    /// Returns `e^(self + low)`, for a tiny `low`.
    fn __wide_exp(self, low: f32) -> f32 {
        let (rest, scale) = self.__split_power(f32::__LOG2_E, 0);
        intrinsics::approx_exp2(low.mul_add(f32::consts::LOG2_E, rest)) * scale
    }

    /// Returns `e^self / 4`, which is finite wherever `cosh` is.
    fn __quarter_exp(self) -> f32 {
        let (rest, scale) = self.__split_power(f32::__LOG2_E, -2);
        intrinsics::approx_exp2(rest) * scale
    }

    /// Returns `self * log2 - k` and `2^(k + offset)`. `k` is clamped so that the second is normal, and the first then
    /// covers the rest of the range.
    fn __split_power(self, log2: (f32, f32), offset: i32) -> (f32, f32) {
        // The exponent field goes from 1 to 254 as `share` goes from 0 to 1. A clamp to that range is free on a GPU.
        let share = self.mul_add(log2.0 / 253.0, (126 + offset) as f32 / 253.0).max(0.0).min(1.0);
        let field = share.mul_add(253.0, f32::__ROUNDER + 1.0);
        let minus_k = f32::__ROUNDER + (127 + offset) as f32 - field;
        (self.mul_add(log2.1, self.mul_add(log2.0, minus_k)), f32::from_bits(field.to_bits() << 23))
    }
}

impl f64 {
    fn __exp(self) -> f64 {
        let (rest, k) = self.__reduce_by_ln_2();
        self.__finish_power(rest.__exp_series(), k, 708.0)
    }

    fn __exp2(self) -> f64 {
        let (whole, k) = self.__round_product(1.0);
        self.__finish_power((self - whole).__exp2_series(), k, 1021.0)
    }

    fn __exp10(self) -> f64 {
        let (whole, k) = self.__round_product(f64::consts::LOG2_10);
        let rest = whole.mul_add(-f64::__LOG10_2.1, whole.mul_add(-f64::__LOG10_2.0, self));
        self.__finish_power(rest.__exp10_series(), k, 307.0)
    }

    fn __wide_exp(self, low: f64) -> f64 {
        let (rest, k) = self.__reduce_wide_by_ln_2(low);
        self.__finish_power(rest.__exp_series(), k, 708.0)
    }

    /// Returns `e^self / 4`, for `self` from 0 to 710.5.
    fn __quarter_exp(self) -> f64 {
        let (rest, k) = self.__reduce_by_ln_2();
        rest.__exp_series() * f64::__scale(0.25, k)
    }

    /// Returns `factor * 2^k`. That is normal if the argument `self` is within `limit` of zero, and may otherwise
    /// overflow or underflow.
    fn __finish_power(self, factor: f64, k: i32, limit: f64) -> f64 {
        let mut power = factor.__scale(k);
        if self.__high() & i32::MAX >= limit.__high() {
            let (far, beyond) = (factor.__scale_far(k), self + f64::INFINITY);
            let beyond = if self < 0.0 { 0.0 } else { beyond };
            power = if self.abs() < 1.25 * limit { far } else { beyond };
        }
        power
    }
}

#[each(T = FLOATS)]
impl T {
    /// Returns `self - k ln 2` and `k`, for the integer `k` that makes the first nearest to zero.
    fn __reduce_by_ln_2(self) -> (T, i32) {
        let (whole, k) = self.__round_product(T::__LOG2_E.0);
        (whole.mul_add(-T::__LN_2.1, whole.mul_add(-T::__LN_2.0, self)), k)
    }

    /// Reduces `self + low` as `__reduce_by_ln_2` does `self`. The remainder may be larger by up to `low`.
    fn __reduce_wide_by_ln_2(self, low: T) -> (T, i32) {
        let (whole, k) = self.__round_product(T::__LOG2_E.0);
        (whole.mul_add(-T::__LN_2.0, self) + whole.mul_add(-T::__LN_2.1, low), k)
    }

    /// Returns `e^self - 1`, for `self` from -0.43 to 0.41.
    fn __small_exp_m1(self) -> T { self.__exp_m1_series().mul_add(self, self) }
}

#[each(T = FLOATS)]
impl T {
    fn exp_m1(self) -> T {
        // Just above `ln 2 / 2`, the subtraction would cancel a digit.
        let is_small = self.abs() < 0.41;
        let (rest, k) = self.__reduce_by_ln_2();
        let series = T::__small_exp_m1(if is_small { self } else { rest });
        // `2^k` itself may overflow where the result does not.
        let half_scale = T::__scale(0.5, k);
        let result = if is_small { series } else { 2.0 * series.mul_add(half_scale, half_scale - 0.5) };
        let result = if self < -40.0 { -1.0 } else { result };
        if self > T::__either(89.0, 710.0) { T::INFINITY } else { result }
    }
}
