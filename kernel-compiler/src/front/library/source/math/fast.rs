//! The functions that `math = "fast"` replaces by the hardware's approximations, as nvcc does. It leaves `f64` alone.

impl f32 {
    fn exp(self) -> f32 {
        if intrinsics::is_fast_math() { (self * f32::consts::LOG2_E).exp2() } else { self.__exp() }
    }

    fn exp2(self) -> f32 { if intrinsics::is_fast_math() { intrinsics::approx_exp2(self) } else { self.__exp2() } }

    fn __exp10(self) -> f32 {
        if intrinsics::is_fast_math() { (self * f32::consts::LOG2_10).exp2() } else { self.__power_of(f32::__LOG2_10) }
    }
}

impl f32 {
    fn ln(self) -> f32 { if intrinsics::is_fast_math() { self.log2() * f32::consts::LN_2 } else { self.__ln() } }
    fn log2(self) -> f32 { if intrinsics::is_fast_math() { intrinsics::approx_log2(self) } else { self.__log2() } }

    fn log10(self) -> f32 {
        if intrinsics::is_fast_math() { self.log2() * f32::consts::LOG10_2 } else { self.__log10() }
    }

    fn powf(self, n: f32) -> f32 { if intrinsics::is_fast_math() { (n * self.log2()).exp2() } else { self.__powf(n) } }
}

impl f32 {
    fn sin(self) -> f32 { if intrinsics::is_fast_math() { intrinsics::approx_sin(self) } else { self.__sin_cos().0 } }
    fn cos(self) -> f32 { if intrinsics::is_fast_math() { intrinsics::approx_cos(self) } else { self.__sin_cos().1 } }
    fn tan(self) -> f32 { if intrinsics::is_fast_math() { self.sin() * self.cos().__recip() } else { self.__tan() } }

    fn sin_cos(self) -> (f32, f32) {
        if intrinsics::is_fast_math() { (self.sin(), self.cos()) } else { self.__sin_cos() }
    }
}

impl f64 {
    fn exp(self) -> f64 { self.__exp() }
    fn exp2(self) -> f64 { self.__exp2() }
    fn ln(self) -> f64 { self.__ln() }
    fn log2(self) -> f64 { self.__log2() }
    fn log10(self) -> f64 { self.__log10() }
    fn powf(self, n: f64) -> f64 { self.__powf(n) }
    fn sin(self) -> f64 { self.__sin_cos().0 }
    fn cos(self) -> f64 { self.__sin_cos().1 }
    fn tan(self) -> f64 { self.__tan() }
    fn sin_cos(self) -> (f64, f64) { self.__sin_cos() }
}
