//! num-complex's `Complex`, with the same branch cuts, signs of zero, special cases and order of rounding.

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Complex<T> {
    pub re: T,
    pub im: T,
}

pub type Complex32 = Complex<f32>;
pub type Complex64 = Complex<f64>;

impl<T> Complex<T> {
    fn new(re: T, im: T) -> Self { Complex { re, im } }
}

impl<T: Float> From<T> for Complex<T> {
    fn from(re: T) -> Self { Complex::new(re, T::ZERO) }
}

impl<T: Float> From<&T> for Complex<T> {
    fn from(re: &T) -> Self { Complex::new(*re, T::ZERO) }
}

impl<T: Float> Complex<T> {
    const ZERO: Self = Complex::new(T::ZERO, T::ZERO);
    const ONE: Self = Complex::new(T::ONE, T::ZERO);
    const I: Self = Complex::new(T::ZERO, T::ONE);
}

impl<T: Float> Complex<T> {
    fn i() -> Self { Self::I }
    fn conj(&self) -> Self { Complex::new(self.re, -self.im) }
    fn norm_sqr(&self) -> T { self.re * self.re + self.im * self.im }
    fn l1_norm(&self) -> T { self.re.abs() + self.im.abs() }
    fn scale(&self, factor: T) -> Self { Complex::new(self.re * factor, self.im * factor) }
    fn unscale(&self, divisor: T) -> Self { Complex::new(self.re / divisor, self.im / divisor) }
    fn inv(&self) -> Self { self.conj().unscale(self.norm_sqr()) }
}

impl<T: Float> Complex<T> {
    fn is_nan(self) -> bool { self.re.is_nan() | self.im.is_nan() }
    fn is_finite(self) -> bool { self.re.is_finite() & self.im.is_finite() }
    fn is_infinite(self) -> bool { !self.is_nan() & !self.is_finite() }
}

impl<T: Float> Complex<T> {
    fn powi(&self, exponent: i32) -> Self {
        let base = if exponent < 0 { self.inv() } else { *self };
        base.powu(exponent.unsigned_abs())
    }

    /// Raises to a power without ever multiplying by one, which would turn an infinite part into NaN.
    fn powu(&self, exponent: u32) -> Self {
        if exponent == 0 {
            return Self::ONE;
        }
        let (mut square, lowest) = (*self, exponent.trailing_zeros());
        for _ in 0..lowest {
            square *= square;
        }
        let (mut power, mut higher) = (square, exponent >> lowest >> 1);
        while higher != 0 {
            square *= square;
            if higher & 1 == 1 {
                power *= square;
            }
            higher >>= 1;
        }
        power
    }
}

impl<T: Float> Complex<T> {
    fn cis(phase: T) -> Self {
        let (sin, cos) = phase.sin_cos();
        Complex::new(cos, sin)
    }

    fn from_polar(radius: T, phase: T) -> Self { Self::cis(phase).scale(radius) }
    fn to_polar(self) -> (T, T) { (self.norm(), self.arg()) }
    fn norm(self) -> T { self.re.hypot(self.im) }
    fn arg(self) -> T { self.im.atan2(self.re) }

    fn finv(self) -> Self {
        let norm = self.norm();
        self.conj() / norm / norm
    }

    fn fdiv(self, divisor: Self) -> Self { self * divisor.finv() }
}

impl<T: Float> Complex<T> {
    fn exp(self) -> Self {
        if self.re == T::NEG_INFINITY && !self.im.is_finite() {
            Self::ZERO
        } else if self.re == T::INFINITY && !self.im.is_finite() {
            Complex::new(self.re, T::from_f32(f32::NAN))
        } else if !(self.re < T::INFINITY) && self.im == T::ZERO {
            self
        } else {
            Self::from_polar(self.re.exp(), self.im)
        }
    }

    fn exp2(self) -> Self { Self::from_polar(self.re.exp2(), self.im * T::from_f64(f64::consts::LN_2)) }
    fn expf(self, base: T) -> Self { Self::from_polar(base.powf(self.re), self.im * base.ln()) }
    fn ln(self) -> Self { Complex::new(self.norm().ln(), self.arg()) }
    fn log(self, base: T) -> Self { self.ln() / base.ln() }
    fn log2(self) -> Self { self.ln() / T::from_f64(f64::consts::LN_2) }
    fn log10(self) -> Self { self.ln() / T::from_f64(f64::consts::LN_10) }
}

impl<T: Float> Complex<T> {
    /// Returns the principal square root. On the real and imaginary axes the result needs no angle, and is correctly
    /// rounded.
    fn sqrt(self) -> Self {
        let half = T::from_f32(0.5);
        if self.im == T::ZERO && self.re.is_sign_positive() {
            Complex::new(self.re.sqrt(), self.im)
        } else if self.im == T::ZERO {
            Complex::new(T::ZERO, (-self.re).sqrt().copysign(self.im))
        } else if self.re == T::ZERO {
            let side = (self.im.abs() * half).sqrt();
            Complex::new(side, side.copysign(self.im))
        } else {
            Self::from_polar(self.norm().sqrt(), self.arg() * half)
        }
    }

    fn powf(self, exponent: T) -> Self {
        if exponent == T::ZERO { Self::ONE } else { Self::from_polar(self.norm().powf(exponent), self.arg() * exponent) }
    }

    fn powc(self, exponent: Self) -> Self { if exponent == Self::ZERO { Self::ONE } else { (exponent * self.ln()).exp() } }
}

impl<T: Float> Complex<T> {
    fn sin(self) -> Self {
        let (sin, cos) = self.re.sin_cos();
        Complex::new(sin * self.im.cosh(), cos * self.im.sinh())
    }

    fn cos(self) -> Self {
        let (sin, cos) = self.re.sin_cos();
        Complex::new(cos * self.im.cosh(), -sin * self.im.sinh())
    }

    fn tan(self) -> Self {
        let twice = self + self;
        let (sin, cos) = twice.re.sin_cos();
        Complex::new(sin, twice.im.sinh()) / (cos + twice.im.cosh())
    }

    fn sinh(self) -> Self { self.__swapped().sin().__swapped() }
    fn cosh(self) -> Self { self.__swapped().cos().conj() }
    fn tanh(self) -> Self { self.__swapped().tan().__swapped() }

    /// Returns `i * conj(self)`, which turns the circular functions into the hyperbolic ones.
    fn __swapped(self) -> Self { Complex::new(self.im, self.re) }
}

impl<T: Float> Complex<T> {
    fn asin(self) -> Self { -Self::I * ((Self::ONE - self * self).sqrt() + Self::I * self).ln() }
    fn acos(self) -> Self { -Self::I * (Self::I * (Self::ONE - self * self).sqrt() + self).ln() }
    fn asinh(self) -> Self { (self + (Self::ONE + self * self).sqrt()).ln() }

    fn acosh(self) -> Self {
        let two = Self::ONE + Self::ONE;
        two * (((self + Self::ONE) / two).sqrt() + ((self - Self::ONE) / two).sqrt()).ln()
    }

    fn atan(self) -> Self {
        if self.re == T::ZERO && self.im.abs() == T::ONE {
            return Complex::new(T::ZERO, T::INFINITY * self.im);
        }
        let turned = Self::I * self;
        ((Self::ONE + turned).ln() - (Self::ONE - turned).ln()) / (Self::I + Self::I)
    }

    fn atanh(self) -> Self {
        if self.im == T::ZERO && self.re.abs() == T::ONE {
            return Complex::new(T::INFINITY * self.re, T::ZERO);
        }
        ((Self::ONE + self).ln() - (Self::ONE - self).ln()) / (Self::ONE + Self::ONE)
    }
}
