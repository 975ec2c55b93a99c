//! The gamma function and its logarithm: series up to 2.5, Stirling's formula from there, and for negative arguments
//! the reflection `Γ(-x) Γ(x) = -π / (x sin πx)`.

#[each(T = FLOATS)]
impl T {
    /// Returns `ln Γ(x) - (x - 1/2) ln x + x - offset`, for `x` of at least 2.5.
    fn __stirling_rest(self, offset: f64) -> T {
        const LN_SQRT_TAU_LESS_ONE: f64 = -0.08106146679532726;
        let recip = self.__recip();
        recip.mul_add((recip * recip).__stirling_series(), (LN_SQRT_TAU_LESS_ONE + (1.0 - offset)) as T)
    }
}

#[each(T = FLOATS)]
impl T {
    fn __gamma(self) -> T {
        if self.abs() < 2.5 {
            return self.__small_gamma();
        }
        // Beyond this limit the result is infinite or zero.
        let x = self.abs().__at_most(T::__either(50.0, 200.0));
        let (factor, k) = x.__split_gamma();
        if self > 0.0 {
            return factor.__scale_far(k);
        }
        let sin = self.__sin_pi();
        if sin == 0.0 { T::NAN } else { (f64::consts::PI as T / (x * sin * factor)).__scale_far(-k) }
    }

    /// Returns `Γ(self)` for `|self| < 2.5`, from `Γ(1 + f)` and the recurrence `Γ(x + 1) = x Γ(x)`.
    fn __small_gamma(self) -> T {
        let (whole, _) = self.__round_product(1.0);
        let f = self - whole;
        let mut divisor = if whole < 1.0 { f } else { 1.0 };
        divisor *= if whole < 0.0 { self } else { 1.0 };
        divisor *= if whole < -1.0 { self + 1.0 } else { 1.0 };
        let dividend = if whole > 1.0 { self - 1.0 } else { 1.0 };
        // Adding zero keeps the sign of the pole at -0.
        let result = dividend / (f * f.__recip_gamma_series() + 0.0).mul_add(divisor, divisor);
        if (f == 0.0) & (whole < 0.0) { T::NAN } else { result }
    }

    /// Returns `Γ(x) / 2^k`, which is near 1, and `k`.
    fn __split_gamma(self) -> (T, i32) {
        let (ln, ln_low) = self.__wide_ln();
        let (power, linear) = (self - 0.5, self - 1.0);
        let product = power * ln;
        let high = product - linear;
        let low = power.mul_add(ln_low, power.mul_add(ln, -product)) + (product - high - linear);
        // Stirling's correction joins the low part, so that adding it loses no bits. The series' interval allows for
        // it.
        let (rest, k) = high.__reduce_wide_by_ln_2(low + self.__stirling_rest(1.0));
        (rest.__small_exp_m1() + 1.0, k)
    }
}

#[each(T = FLOATS)]
impl T {
    fn __ln_gamma(self) -> T {
        let x = self.abs();
        let direct = if x >= 2.5 {
            x.__large_ln_gamma()
        } else if x >= 1.5 {
            (x - 2.0) * (x - 2.0).__ln_gamma_series()
        } else {
            T::__small_ln_gamma(if x < 0.5 { self } else { x })
        };
        if !(self <= -0.5) {
            return direct;
        }
        let sin = x.__sin_pi().abs();
        const LN_PI: f64 = 1.1447298858494002;
        if sin > 0.0 { LN_PI as T - ((x * sin).__ln() + direct) } else { T::INFINITY }
    }

    /// Returns `ln |Γ(self)|` for `self` from -0.5 to 1.5, by way of `1 / Γ(1 + f) = 1 + g`.
    fn __small_ln_gamma(self) -> T {
        let f = if self < 0.5 { self } else { self - 1.0 };
        let g = f * f.__recip_gamma_series();
        let recip_gamma = if self < 0.5 { g.mul_add(f, f).abs() } else { 1.0 + g };
        // The rounding error of `1 + g` is the whole result near the zero at 1.
        let lost = if self < 0.5 { 0.0 } else { (1.0 - recip_gamma + g) * recip_gamma.__recip() };
        0.0 - recip_gamma.__logarithm(|e: T, lead: T, rest: T| T::__sum_ln(e, lead, rest + lost))
    }

    fn __large_ln_gamma(self) -> T {
        let power = self - 0.5;
        self.__logarithm(|e: T, lead: T, rest: T| {
            // Computes `ln x - 1` as a pair, since the reflection may cancel half of the result.
            let product = e * T::__LN_2.0;
            let high = product - 1.0 + lead;
            let lost = e.mul_add(T::__LN_2.0, -product) + (product - 1.0 - high + lead);
            let low = e.mul_add(T::__LN_2.1, rest + lost);
            power.mul_add(high, power.mul_add(low, self.__stirling_rest(0.5)))
        })
    }
}
