//! The methods of floats whose results are approximate. Every fused operation is written out, so that the results do
//! not depend on the kernel's `math` option.

impl f32 {
    /// `2^k * 2^r`, where `k` is a whole number near `x / ln 2`, and the hardware gives `2^r`.
    fn exp(self) -> f32 {
        const LOG2_E: f32 = 1.442695;
        const LOG2_E_REST: f32 = 1.925963e-8;
        // Adding this leaves a whole number in the lowest bits of the sum, already with the exponent's bias.
        const SHIFT: f32 = 12583039.0;
        // With `k` within 126 of zero, `2^k` is normal and the rest of the range is reached through `r`.
        let shifted = self.mul_add(LOG2_E, SHIFT).max(SHIFT - 126.0).min(SHIFT + 126.0);
        let r = self.mul_add(LOG2_E_REST, self.mul_add(LOG2_E, SHIFT - shifted));
        intrinsics::approx_exp2(r) * f32::from_bits(shifted.to_bits() << 23)
    }
}

impl f64 {
    /// `2^k * e^r` with `|r| <= ln 2 / 2`, where Taylor's series to the 13th power is within 0.05 ULP.
    fn exp(self) -> f64 {
        const LOG2_E: f64 = 1.4426950408889634;
        const LN_2: f64 = 0.6931471805599453;
        const LN_2_REST: f64 = 2.3190468138462996e-17;
        const SHIFT: f64 = 6755399441055744.0;
        // Beyond these the result is zero or infinite. A NaN passes through.
        let x = if self < -750.0 { -750.0 } else if self > 710.0 { 710.0 } else { self };
        let shifted = x.mul_add(LOG2_E, SHIFT);
        let k = shifted - SHIFT;
        let r = k.mul_add(-LN_2_REST, k.mul_add(-LN_2, x));
        let series = r
            .mul_add(1.0 / 6227020800.0, 1.0 / 479001600.0)
            .mul_add(r, 1.0 / 39916800.0)
            .mul_add(r, 1.0 / 3628800.0)
            .mul_add(r, 1.0 / 362880.0)
            .mul_add(r, 1.0 / 40320.0)
            .mul_add(r, 1.0 / 5040.0)
            .mul_add(r, 1.0 / 720.0)
            .mul_add(r, 1.0 / 120.0)
            .mul_add(r, 1.0 / 24.0)
            .mul_add(r, 1.0 / 6.0)
            .mul_add(r, 0.5)
            .mul_add(r, 1.0)
            .mul_add(r, 1.0);
        // In two halves, each of which is a normal number.
        let whole = shifted.to_bits() as i32;
        let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
        series * power(whole >> 1) * power(whole - (whole >> 1))
    }
}
