//! Sines, cosines and tangents. Each reduces its angle to whole quarter turns and a remainder within an eighth of a
//! turn.

#[each(T = FLOATS)]
impl T {
    /// Applies `finish` to the angle's remainder, and its number of quarter turns modulo 4. The usual case comes
    /// before the branch, so that a sine and a cosine of one angle share it.
    fn __with_reduced_angle<R>(self, finish: impl Fn(T, i32) -> R) -> R {
        let (whole, quarters) = self.__round_product(f64::consts::FRAC_2_PI as T);
        let (high, middle, low) = T::__HALF_PI;
        let usual = finish(whole.mul_add(-low, whole.mul_add(-middle, whole.mul_add(-high, self))), quarters);
        if self.abs() >= T::__either(1e5, 2147483648.0) {
            let (rest, quarters) = reduce_huge_angle(self as f64);
            return finish(rest as T, quarters);
        }
        usual
    }

    fn __sin_cos(self) -> (T, T) {
        self.__with_reduced_angle(|rest: T, quarters: i32| {
            let square = rest * rest;
            T::__turn(square.__sin_series().mul_add(rest, rest), square.__cos_series(), quarters)
        })
    }

    /// Rotates a sine and a cosine by a number of quarter turns.
    fn __turn(sin: T, cos: T, quarters: i32) -> (T, T) {
        let (sin, cos) = if quarters & 1 == 0 { (sin, cos) } else { (cos, sin) };
        (sin.__flip_sign(quarters << 30), cos.__flip_sign((quarters + 1) << 30))
    }
}

/// Reduces a huge angle by Payne and Hanek's method, which uses only a window of the bits of 2/π: earlier bits
/// contribute whole turns, and later ones too little to matter.
fn reduce_huge_angle(x: f64) -> (f64, i32) {
    let mantissa = (x.to_bits() & (1 << 52) - 1 | 1 << 52) as u128;
    // `first` is the bit worth two quarter turns. For `|x|` from 2^-10 up, the four words from there are in the table.
    let first = (x.__high() as u32 >> 20 & 0x7ff) - 1013;
    let word = |n: u32| *intrinsics::element(&TWO_OVER_PI, (first / 64 + n) as usize);
    let product = |n: u32| mantissa * (word(n) << first % 64 | word(n + 1) >> 1 >> 63 - first % 64) as u128;
    // `angle` is in quarter turns, with two bits before the binary point.
    let angle = (product(0) << 64) + product(1) + (product(2) >> 64);
    let (quarters, fraction) = (((angle + (1 << 125)) >> 126) as i32, (angle << 2) as i128);
    // No `f64` is within 2^-64 of a whole number of quarter turns.
    let size = fraction.unsigned_abs();
    let zeros = ((size >> 64) as u64 | 1).leading_zeros();
    const HALF_PI: u128 = 0xc90f_daa2_2168_c235;
    let radians = (((size << zeros >> 64) * HALF_PI >> 64) as u64 as f64).__scale(-63 - zeros as i32);
    let rest = if x.is_finite() { radians.__flip_sign(x.__high() ^ (fraction >> 96) as i32) } else { f64::NAN };
    (rest, if x < 0.0 { -quarters } else { quarters })
}

#[each(T = FLOATS)]
impl T {
    fn __tan(self) -> T {
        let (rest, quarters) = self.__with_reduced_angle(|rest: T, quarters: i32| (rest, quarters));
        let series = (rest * rest).__tan_series();
        let tan = series.mul_add(rest, rest);
        let mut turned = (-tan).__recip();
        if T::__IS_DOUBLE {
            // The error bound for `f64` leaves no room for the rounding error of `tan`, so correct for that.
            let low = series.mul_add(rest, rest - tan);
            turned = turned.mul_add(low, turned.mul_add(tan, 1.0)).mul_add(turned, turned);
        }
        if quarters & 1 == 0 { tan } else { turned }
    }
}

#[each(T = FLOATS)]
impl T {
    // Adding zero makes a zero positive.
    fn __sin_pi(self) -> T { (self.abs().__sin_cos_pi().0 + 0.0).__flip_sign(self.__high()) }
    fn __cos_pi(self) -> T { self.__sin_cos_pi().1 + 0.0 }

    fn __sin_cos_pi(self) -> (T, T) {
        let within_turn = (0.5 * self).round_ties_even().mul_add(-2.0, self);
        let (whole, quarters) = within_turn.__round_product(2.0);
        let rest = whole.mul_add(-0.5, within_turn);
        let square = rest * rest;
        T::__turn(rest.mul_add(T::__PI.0, rest * square.__sin_pi_series()), square.__cos_pi_series(), quarters)
    }
}
