//! A kernel for each function, and the range of its arguments.

use std::ops::Range;

use kernel_runtime::{Call, prelude::*};

/// Takes the arguments that each thread starts from, its sum, what is added to the arguments, and how often.
pub type Launch<T> = for<'a> fn(&'a Buffer<[T; 2]>, &'a mut Buffer<T>, T, u32) -> Call<'a>;

pub struct Case<T> {
    pub name: &'static str,
    pub range: Range<f64>,
    pub launch: Launch<T>,
}

#[device]
fn repeat<T: Float>(starts: &[[T; 2]], sums: &mut [T], step: T, rounds: u32, function: impl Fn(T, T) -> T) {
    let i = global_idx().x;
    let ([mut x, mut y], mut sum) = (starts[i], T::ZERO);
    #[unroll(4)]
    for _ in 0..rounds {
        sum += function(x, y);
        x += step;
        y += step;
    }
    sums[i] = sum;
}

macro_rules! cases {
    ($x:ident, $y:ident; $($name:ident($($arg:ident)?) $range:expr,)*) => {
        $(#[kernel(arch = "sm_70", T = [f32, f64])]
        fn $name<T>(starts: &[[T; 2]], sums: &mut [T], step: T, rounds: u32) where T: Float {
            repeat(starts, sums, step, rounds, |$x: T, $y: T| $x.$name($($arg)?));
        })*

        pub fn all<T: Float>() -> Vec<Case<T>> {
            vec![$(Case {
                name: stringify!($name),
                range: $range,
                launch: |starts, sums, step, rounds| $name(starts, sums, step, rounds),
            }),*]
        }
    };
}

cases! {
    x, _y;
    rsqrt() 0.01..100.0, cbrt() -100.0..100.0, hypot(_y) -100.0..100.0, powf(_y) 0.1..4.0,
    exp() -10.0..10.0, exp2() -10.0..10.0, exp10() -4.0..4.0, exp_m1() -2.0..2.0,
    ln() 0.01..100.0, log2() 0.01..100.0, log10() 0.01..100.0, ln_1p() -0.5..2.0,
    sin() -10.0..10.0, cos() -10.0..10.0, tan() -1.5..1.5, sin_pi() -4.0..4.0, cos_pi() -4.0..4.0,
    asin() -0.99..0.99, acos() -0.99..0.99, atan() -4.0..4.0, atan2(_y) -4.0..4.0,
    sinh() -4.0..4.0, cosh() -4.0..4.0, tanh() -4.0..4.0, asinh() -10.0..10.0, acosh() 1.0..10.0, atanh() -0.99..0.99,
    erf() -3.0..3.0, erfc() -3.0..5.0, gamma() 0.1..10.0, ln_gamma() 0.1..20.0,
}
