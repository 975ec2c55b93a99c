//! Logarithms and powers. Each splits its argument into `2^e (1 + f)` with a small `f`.

impl f32 {
    /// Returns `ln(1 + self)` as a leading term and a remainder.
    fn __ln_terms(self, series: impl Fn(f32) -> f32) -> (f32, f32) { (self, self * self * series(self)) }

    /// Returns the logarithm, in any base, of zero, infinity, NaN or a negative number that is not subnormal.
    fn __special_ln(self) -> f32 { intrinsics::approx_log2(self) }
}

impl f64 {
    fn __ln_terms(self, series: impl Fn(f64) -> f64) -> (f64, f64) {
        let (u, low) = self.__atanh_argument();
        let square = u * u;
        (u, (square * series(square)).mul_add(u, low))
    }

    fn __special_ln(self) -> f64 { if self == 0.0 { f64::NEG_INFINITY } else if self > 0.0 { self } else { f64::NAN } }
}

#[each(T = FLOATS)]
impl T {
    /// Returns `u = 2f / (2 + f)` as a pair. Then `ln(1 + f) = 2 atanh(u / 2)`, whose series is half as long.
    fn __atanh_argument(self) -> (T, T) {
        let recip = self.mul_add(0.5, 1.0).__recip();
        let u = self * recip;
        (u, u.mul_add(-0.5 * self, self - u) * recip)
    }

    /// Returns the `e` for which `self / 2^e` is from `least` to twice that.
    fn __exponent_above(self, least: T) -> i32 { (self.__high() - least.__high()) >> T::__EXPONENT_SHIFT }

    /// Splits `self` into `2^e (1 + f)`, with `1 + f` from √½ to √2. Returns `e`, `f`, and `self`, scaled up to a
    /// normal number if it is subnormal.
    fn __split_for_ln(self) -> (T, T, T) {
        let is_tiny = self < T::MIN_POSITIVE;
        let normal = if is_tiny { self * T::__scale(1.0, 54) } else { self };
        let e = normal.__exponent_above(f64::consts::FRAC_1_SQRT_2 as T);
        ((if is_tiny { e - 54 } else { e }) as T, normal.__scale(-e) - 1.0, normal)
    }

    /// Returns `ln` if `self` is positive and finite, and otherwise the special value. `self` must not be subnormal.
    fn __or_special_ln(self, ln: T) -> T {
        let (least, end) = (T::MIN_POSITIVE.__high(), T::INFINITY.__high());
        if ((self.__high() - least) as u32) < (end - least) as u32 { ln } else { self.__special_ln() }
    }

    /// Computes a logarithm, whose base `combine` decides. `combine` gets `e` and the two terms of `ln(1 + f)`.
    fn __logarithm(self, combine: impl Fn(T, T, T) -> T) -> T {
        let (e, f, normal) = self.__split_for_ln();
        let (lead, rest) = f.__ln_terms(T::__ln_series);
        normal.__or_special_ln(combine(e, lead, rest))
    }

    fn __sum_ln(e: T, lead: T, rest: T) -> T { e.mul_add(T::__LN_2.0, lead + e.mul_add(T::__LN_2.1, rest)) }
}

#[each(T = FLOATS)]
impl T {
    fn __ln(self) -> T { self.__logarithm(T::__sum_ln) }
    fn log(self, base: T) -> T { self.ln() / base.ln() }

    fn __log2(self) -> T {
        let (high, low) = T::__LOG2_E;
        self.__logarithm(|e: T, lead: T, rest: T| e + lead.mul_add(high, rest.mul_add(high + low, lead * low)))
    }

    fn __log10(self) -> T {
        let (high, low) = T::__LOG10_E;
        self.__logarithm(|e: T, lead: T, rest: T| {
            let small = rest.mul_add(high + low, lead.mul_add(low, e * T::__LOG10_2.1));
            e.mul_add(T::__LOG10_2.0, lead.mul_add(high, small))
        })
    }
}

#[each(T = FLOATS)]
impl T {
    fn ln_1p(self) -> T { (1.0 + self).__or_special_ln(self.__ln_1p_doubled(0)).copysign(self) }

    /// Returns `ln((1 + self) * 2^doublings)`, for a finite `self` above -1.
    fn __ln_1p_doubled(self, doublings: i32) -> T {
        // With `1 + f` starting at 0.75, `f` is exact unless `e` is large. `2^-e` itself may be subnormal.
        let e = (1.0 + self).__exponent_above(0.75);
        let f = self.__scale(-e) + T::__scale(4.0, -e).mul_add(0.25, -1.0);
        let (lead, rest) = f.__ln_terms(T::__ln_1p_series);
        T::__sum_ln((e + doublings) as T, lead, rest)
    }
}

#[each(T = FLOATS)]
impl T {
    /// Returns `ln(self)` as a pair, for a positive and finite `self`: `e ln 2 + u + u³ c`, where `c` is near 1/12.
    fn __wide_ln(self) -> (T, T) {
        let (e, f, _) = self.__split_for_ln();
        let (u, u_low) = f.__atanh_argument();
        let square = u * u;
        let cube = square * u;
        let cube_low = u.mul_add(u, -square).mul_add(u, square.mul_add(u, -cube));
        let tail = square.mul_add(square.__wide_ln_series(), T::__TWELFTH.1);
        let c = T::__TWELFTH.0 + tail;
        let c_low = T::__TWELFTH.0 - c + tail;
        let near_one = c.mul_add(cube, u);
        let slope = intrinsics::polynomial(square, [1.0, 0.25, 0.0625]);
        let low = u_low.mul_add(slope, c_low.mul_add(cube, c.mul_add(cube_low, c.mul_add(cube, u - near_one))));
        let high = e.mul_add(T::__LN_2.0, near_one);
        (high, e.mul_add(T::__LN_2.1, e.mul_add(T::__LN_2.0, -high) + near_one + low))
    }
}

#[each(T = FLOATS)]
impl T {
    fn __powf(self, n: T) -> T {
        let (ln, ln_low) = self.abs().__wide_ln();
        let high = n * ln;
        let low = n.mul_add(ln_low, n.mul_add(ln, -high));
        let power = high.__wide_exp(if high.abs() < 1000.0 { low } else { 0.0 });
        if (self > 0.0) & self.is_finite() & n.is_finite() { power } else { self.__special_powf(n, power) }
    }

    /// Handles the signs and special cases of `powf`. `power` is `|self|^n`, if both are finite and `self` is not zero.
    fn __special_powf(self, n: T, power: T) -> T {
        let base = self.abs();
        let is_ordinary = (base > 0.0) & base.is_finite() & n.is_finite();
        let limit = if (base > 1.0) == (n > 0.0) { T::INFINITY } else { 0.0 };
        let size = if is_ordinary { power } else if base == 1.0 { 1.0 } else { limit };
        let (is_whole, is_even) = (n.trunc() == n, (0.5 * n).trunc() == 0.5 * n);
        if (n == 0.0) | (self == 1.0) {
            1.0
        } else if self.is_nan() | n.is_nan() | is_ordinary & !is_whole {
            T::NAN
        } else if is_whole & !is_even {
            size.copysign(self)
        } else {
            size
        }
    }
}
