//! The hyperbolic functions and their inverses.

#[each(T = FLOATS)]
impl T {
    fn cosh(self) -> T { self.abs().__mean_of_exps(1.0) }

    fn sinh(self) -> T {
        let (small, large) = ((self * self).__sinh_series().mul_add(self, self), self.abs().__mean_of_exps(-1.0));
        if self.abs() < 1.0 { small } else { large.copysign(self) }
    }

    /// Returns `(e^x + sign * e^-x) / 2`, for `x` of at least zero.
    fn __mean_of_exps(self, sign: T) -> T {
        let quarter = self.__quarter_exp();
        let mean = 2.0 * quarter.__recip().mul_add(sign / 16.0, quarter);
        if T::__IS_DOUBLE && self > 710.5 { T::INFINITY } else { mean }
    }
}

impl f32 {
    /// Returns `1 / (e^2x + 1)`, for `x` of at least zero. Its error matters less to `tanh` as `x` grows.
    fn __tanh_gap(self) -> f32 { (intrinsics::approx_exp2(self * (2.0 * f32::consts::LOG2_E)) + 1.0).__recip() }
}

impl f64 {
    fn __tanh_gap(self) -> f64 {
        let (rest, k) = (2.0 * self.__at_most(20.0)).__reduce_by_ln_2();
        let scale = f64::__scale(1.0, k);
        rest.__small_exp_m1().mul_add(scale, scale + 1.0).__recip()
    }
}

#[each(T = FLOATS)]
impl T {
    fn tanh(self) -> T {
        let small = (self * self).__tanh_series().mul_add(self, self);
        let large = self.abs().__tanh_gap().mul_add(-2.0, 1.0).copysign(self);
        if self.abs() >= 0.6 { large } else { small }
    }
}

#[each(T = FLOATS)]
impl T {
    fn asinh(self) -> T {
        let x = self.abs();
        let above_one = (x * (1.0 + x.mul_add(x, 1.0).__sqrt()).__recip()).mul_add(x, x);
        let result = x.__arc_length(above_one).copysign(self);
        if x.is_finite() { result } else { self }
    }

    fn acosh(self) -> T {
        let result = self.__arc_length(self - 1.0 + self.mul_add(self, -1.0).__sqrt());
        let result = if self.is_finite() { result } else { self };
        if self < 1.0 { T::NAN } else { result }
    }

    /// Returns `ln(1 + above_one)`, or `ln(2x)` for an `x` so large that the two agree and `x²` could overflow.
    fn __arc_length(self, above_one: T) -> T {
        let (argument, doublings) = if self > 1e18 { (self, 1) } else { (above_one, 0) };
        argument.__ln_1p_doubled(doublings)
    }

    fn atanh(self) -> T {
        let x = self.abs();
        // The argument is `2x / (1 - x)`, arranged so that the rounding errors fall in its smaller term.
        let result = 0.5 * (x * (1.0 - x).__recip()).mul_add(x + x, x + x).__ln_1p_doubled(0);
        let outside = if x == 1.0 { T::INFINITY } else { T::NAN };
        T::copysign(if x < 1.0 { result } else { outside }, self)
    }
}
