//! The error function and its complement.

impl f32 {
    fn __erf(self) -> f32 {
        let small = (self * self).__erf_series().mul_add(self, self);
        // Beyond its fitted interval the series keeps falling, so the result still tends to 1.
        let large = 1.0 - intrinsics::approx_exp2(self.abs().__erf_tail_series());
        if self.abs() >= 1.0 { large.copysign(self) } else { small }
    }
}

impl f64 {
    /// Computes `erf` as `1 - e^(ln erfc x)`. One formula covers every argument, so a warp does not diverge.
    fn __erf(self) -> f64 {
        let x = self.abs().__at_most(6.0);
        let (rest, k) = x.__erf_series().mul_add(-x, -x).__reduce_by_ln_2();
        let scale = f64::__scale(1.0, k);
        rest.__small_exp_m1().mul_add(scale, scale - 1.0).copysign(self)
    }
}

#[each(T = FLOATS)]
impl T {
    /// Computes `erfc` as `e^(-x²) (1 + p) / (1 + 2x)`, where `p` is small and smooth.
    fn __erfc(self) -> T {
        let x = self.abs().__at_most(T::__either(10.1, 27.3));
        let p = x.mul_add((x + T::__either(2.0, 4.0)).__recip(), -0.5).__erfc_series();
        let recip = intrinsics::approx_recip_seed(x.mul_add(2.0, 1.0));
        let improve = |ratio: T| (ratio.mul_add(-2.0 * x, 1.0) - ratio + p).mul_add(recip, ratio);
        let ratio = improve(p.mul_add(recip, recip));
        let ratio = if T::__IS_DOUBLE { improve(ratio) } else { ratio };
        let square = x * x;
        let (rest, k) = (-square).__reduce_wide_by_ln_2(x.mul_add(-x, square));
        let tail = rest.__small_exp_m1().mul_add(ratio, ratio) * T::__scale(1.0, k + 64) * T::__scale(1.0, -64);
        if self < 0.0 { 2.0 - tail } else { tail }
    }
}
