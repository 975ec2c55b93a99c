//! The cube root and the hypotenuse.

impl f32 {
    /// Approximates `|self|^(-2/3)`, which is three times the cube root's derivative.
    fn __cbrt_seed(self) -> f32 { intrinsics::approx_exp2(intrinsics::approx_log2(self.abs()) * (-2.0 / 3.0)) }

    fn cbrt(self) -> f32 {
        // A tiny argument is scaled up, so that the residual does not underflow.
        let is_tiny = self.abs() < 1e-24;
        let x = if is_tiny { self * f32::__scale(1.0, 72) } else { self };
        let seed = x.__cbrt_seed();
        let root = x.__improve_cbrt(x * seed, seed);
        let root = if is_tiny { root * f32::__scale(1.0, -24) } else { root };
        // Zeros and infinities are their own roots.
        if self + self == self { self } else { root }
    }
}

impl f64 {
    fn cbrt(self) -> f64 {
        let is_tiny = self.abs() < f64::MIN_POSITIVE;
        let normal = if is_tiny { self * f64::__scale(1.0, 54) } else { self };
        let k = ((normal.__high() as u32 >> 20 & 0x7ff) / 3) as i32 - 1023 / 3;
        let x = normal.__scale(-3 * k);
        let seed = (x as f32).__cbrt_seed() as f64;
        let root = x.__improve_cbrt(x.__improve_cbrt(x * seed, seed), seed);
        let root = root.__scale(if is_tiny { k - 18 } else { k });
        if (self != 0.0) & self.is_finite() { root } else { self }
    }
}

#[each(T = FLOATS)]
impl T {
    /// Improves a cube root by one step of Newton's method.
    fn __improve_cbrt(self, root: T, seed: T) -> T {
        (root * root).mul_add(-root, self).mul_add(seed * (1.0 / 3.0), root)
    }
}

#[each(T = FLOATS)]
impl T {
    fn hypot(self, other: T) -> T {
        // The larger operand is scaled to about 1, by a power of two whose reciprocal is normal too.
        let exponent = |x: T| x.__high() & T::INFINITY.__high();
        let larger = intrinsics::max(intrinsics::max(exponent(self), exponent(other)), exponent(T::MIN_POSITIVE));
        let unit = intrinsics::min(larger, exponent(T::MAX / 2.0));
        let down = T::__with_high(0.0, 2 * exponent(1.0) - unit);
        let (x, y) = (self * down, other * down);
        let length = x.mul_add(x, y * y).__sqrt() * T::__with_high(0.0, unit);
        if self.is_infinite() | other.is_infinite() { T::INFINITY } else { length }
    }
}
