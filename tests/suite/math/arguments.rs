//! Where the functions are tried.

use std::f64::consts::{FRAC_PI_2, LN_2, LN_10, SQRT_2};

use fastrand::Rng;
use kernel_runtime::Float;

use super::functions::Function;

/// Every pair of the values at which a function may be exact, infinite or undefined.
pub fn special<T: Float>() -> Vec<[T; 2]> {
    let extremes = [T::ZERO.next_up(), T::MIN_POSITIVE, T::MAX, T::INFINITY, T::NAN];
    let sizes = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 1001.0, 1e30].map(T::from_f64).into_iter().chain(extremes);
    let values: Vec<T> = sizes.flat_map(|size| [size, -size]).collect();
    values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y])).collect()
}

pub fn random<T: Float>(function: Function, count: usize) -> Vec<[T; 2]> {
    let mut rng = Rng::with_seed(function as u64);
    let mut pair = || {
        let (x, y) = (number::<T>(&mut rng), number::<T>(&mut rng));
        match function {
            // Most other powers overflow or underflow.
            Function::Powf if rng.bool() => [x.abs(), T::from_f64(exponent::<T>(&mut rng)) / x.abs().log2()],
            Function::Powf if rng.bool() => [x, y.round()],
            Function::Hypot | Function::Atan2 if rng.bool() => [x, x * T::from_f64(rng.f64() * 4.0 - 2.0)],
            _ => [x, y],
        }
    };
    (0..count).map(|_| pair()).collect()
}

/// The binary logarithm of any positive number, subnormals included.
fn exponent<T: Float>(rng: &mut Rng) -> f64 {
    let least = f64::from(T::MIN_EXP) - f64::from(T::MANTISSA_DIGITS);
    least + rng.f64() * (f64::from(T::MAX_EXP) - least)
}

fn number<T: Float>(rng: &mut Rng) -> T {
    let wobble = 1.0 + (rng.f64() - 0.5) * (-rng.f64() * f64::from(T::MANTISSA_DIGITS + 4)).exp2();
    let size = match rng.u8(..10) {
        0 => exponent::<T>(rng).exp2(),
        1 => (rng.f64() * 80.0 - 40.0).exp2(),
        2 => rng.f64() * rng.choice([30.0, 200.0, 1100.0]).unwrap(),
        // Near zeros and poles, near where a function changes its method, and near overflow and underflow.
        3 => f64::from(rng.u8(1..60)) * rng.choice([0.5, FRAC_PI_2]).unwrap() * wobble,
        4 => rng.choice([0.41, 0.56, 0.6, 1.0, 1.0, SQRT_2, 1.5, 2.0, 2.5]).unwrap() * wobble,
        5 => f64::from(T::MAX_EXP + rng.i32(-3..60)) * rng.choice([1.0, LN_2, LN_2 / LN_10]).unwrap() * wobble,
        6 | 7 => rng.f64() * 4.0,
        _ => rng.f64(),
    };
    T::from_f64(if rng.u8(..3) == 0 { -size } else { size })
}
