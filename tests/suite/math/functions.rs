//! The approximate functions, their bounds, and the distance between two results.

use kernel_runtime::prelude::*;

/// Each row has a method, and CUDA's bounds in ULP for `f32` and `f64`.
macro_rules! functions {
    ($x:ident, $y:ident; $($variant:ident $name:ident($($arg:ident)?) $single:literal $double:literal,)*) => {
        #[device]
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Function { $($variant),* }

        #[device]
        pub fn evaluate<T: Float>(function: Function, $x: T, $y: T) -> T {
            match function { $(Function::$variant => $x.$name($($arg)?)),* }
        }

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($name)),* }
            }

            pub fn bound<T: Float>(self) -> u64 {
                match self { $(Self::$variant => [$single, $double][size_of::<T>() / 8]),* }
            }
        }
    };
}

functions! {
    x, y;
    Rsqrt rsqrt() 2 1, Cbrt cbrt() 1 1, Hypot hypot(y) 3 2, Powf powf(y) 4 2,
    Exp exp() 2 1, Exp2 exp2() 2 1, Exp10 exp10() 2 1, ExpM1 exp_m1() 1 1,
    Ln ln() 1 1, Log2 log2() 1 1, Log10 log10() 2 1, Ln1p ln_1p() 1 1,
    Sin sin() 2 2, Cos cos() 2 2, Tan tan() 4 2, SinPi sin_pi() 1 2, CosPi cos_pi() 1 2,
    Asin asin() 2 2, Acos acos() 2 2, Atan atan() 2 2, Atan2 atan2(y) 3 2,
    Sinh sinh() 3 2, Cosh cosh() 2 1, Tanh tanh() 2 1, Asinh asinh() 3 3, Acosh acosh() 4 3, Atanh atanh() 3 2,
    Erf erf() 2 2, Erfc erfc() 4 5, Gamma gamma() 5 10, LnGamma ln_gamma() 6 4,
}

/// Whether no bound in ULP holds, here or in CUDA, because `ln_gamma` has zeros nearby.
#[device]
pub fn is_exempt<T: Float>(function: Function, x: T) -> bool {
    let (low, high) = if T::MANTISSA_DIGITS == 24 { (-10.001, -2.264) } else { (-23.0001, -2.2637) };
    matches!(function, Function::LnGamma) && x.to_f64() > low && x.to_f64() < high
}

/// The steps from one value to the other. It is huge if their signs differ, or just one is NaN.
#[device]
pub fn distance<T: Float>(a: T, b: T) -> u64 {
    let bits = |x: T| if T::MANTISSA_DIGITS == 24 { x.to_f32().to_bits() as u64 } else { x.to_f64().to_bits() };
    match (a.is_nan(), b.is_nan()) {
        (true, true) => 0,
        (false, false) => bits(a).abs_diff(bits(b)),
        _ => u64::MAX,
    }
}

#[kernel(T = [f32, f64])]
pub fn evaluate_all<T: Float>(function: Function, arguments: &[[T; 2]], results: &mut [T]) {
    let i = global_idx().x;
    if i < results.len() {
        results[i] = evaluate(function, arguments[i][0], arguments[i][1]);
    }
}
