//! The inverses of the sine, the cosine and the tangent.

#[each(T = FLOATS)]
impl T {
    /// Returns `π/2 - self`.
    fn __complement(self) -> T { T::__HALF_PI.0 - self + T::__HALF_PI.1 }
}

#[each(T = FLOATS)]
impl T {
    fn asin(self) -> T {
        let (angle, is_steep) = self.abs().__asin_or_half_acos();
        T::copysign(if is_steep { (2.0 * angle).__complement() } else { angle }, self)
    }

    fn acos(self) -> T {
        let (angle, is_steep) = self.abs().__asin_or_half_acos();
        let (angle, start) = (angle.copysign(self), if self < 0.0 { f64::consts::PI as T } else { 0.0 });
        if is_steep { angle.mul_add(2.0, start) } else { f64::consts::FRAC_PI_2 as T - angle }
    }

    /// Returns `asin(x)`, or where that is steep, `acos(x) / 2 = asin(√((1 - x) / 2))`. The flag is true for the
    /// second.
    fn __asin_or_half_acos(self) -> (T, bool) {
        let is_steep = self > 0.56;
        let half_rest = self.mul_add(-0.5, 0.5);
        let (root, square) = (half_rest.__sqrt(), self * self);
        let (x, square) = if is_steep { (root, half_rest) } else { (self, square) };
        (square.__asin_series().mul_add(x, x), is_steep)
    }
}

#[each(T = FLOATS)]
impl T {
    fn atan(self) -> T {
        let size = self.abs();
        let recip = T::__recip(if T::__IS_DOUBLE { size.__at_most(T::__scale(1.0, 100)) } else { size });
        let angle = T::__small_atan(if size > 1.0 { recip } else { size });
        T::copysign(if size > 1.0 { angle.__complement() } else { angle }, self)
    }

    fn atan2(self, other: T) -> T {
        let (y, x) = (self.abs(), other.abs());
        let (less, more) = if y > x { (x, y) } else { (y, x) };
        // Two zeros or two infinities have an angle too, although their quotient is NaN.
        let (quotient, of_equals) = (less / more, if more == 0.0 { 0.0 } else { 1.0 });
        let angle = T::__small_atan(if less == more { of_equals } else { quotient });
        let angle = if y > x { angle.__complement() } else { angle };
        T::copysign(if other.is_sign_negative() { f64::consts::PI as T - angle } else { angle }, self)
    }

    /// Returns `atan(self)`, for `self` from 0 to 1.
    fn __small_atan(self) -> T { (self * self).__atan_series().mul_add(self, self) }
}
