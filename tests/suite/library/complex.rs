//! `Complex` against num-complex: its bits where the arithmetic is exact, and closely elsewhere.

use kernel_runtime::{Complex32, Complex64, Result, prelude::*};

use super::{agrees, pairs};
use crate::support::device;

fn numbers(parts: &[f32]) -> Vec<Complex32> {
    pairs(parts).into_iter().map(|[re, im]| Complex::new(re, im)).collect()
}

fn operands() -> Vec<[Complex32; 2]> {
    pairs(&numbers(&[0.0, -0.0, 1.0, -0.3, 7.1, 3e30, f32::INFINITY, f32::NAN]))
}

agrees!(operators, operands(), |[z, w]: [Complex32; 2]| with { let (x, mut sum) = (w.re, z); } [
    (z + w, z - w, z * w, z / w, z % w, -z),
    (z + x, z - x, z * x, z / x, z % x),
    (x + z, x - z, x * z, x / z, x % z),
    (&z + w, z - &w, &z * &w, &z / x, z * &x, -&z),
    (&x + z, x - &z, &x * &z, &z - &x),
    (2.0 * z, z / 3.0, 1.0 - z * z, Complex::new(0.1, 0.2) * z, 0.1 * Complex::new(0.1, 0.2), Complex::i() * x),
    { sum += w; sum *= &w; sum -= x; sum /= w; sum *= 0.3; sum /= &x; sum += 1.0; sum -= z; sum },
    ([z, w].iter().sum::<Complex32>(), [z, w].into_iter().product::<Complex32>(), [z; 0].iter().sum::<Complex32>()),
    (z == w, z != w, Complex::from(x), Complex32::from(&x), Complex64::default(), z.clone()),
    { let Complex { re, im } = z; let wide = Complex64 { re: re.into(), im: im.into() }; (wide * wide + 0.1) / wide },
]);

agrees!(methods, operands(), |[z, w]: [Complex32; 2]| with { let n = (w.re * 3.0 - w.im * 5.0) as i32; } [
    (Complex32::ZERO, Complex32::ONE, Complex64::I, Complex64::i()),
    (z.conj(), z.norm_sqr(), z.l1_norm(), z.scale(w.re), z.unscale(w.re), z.inv()),
    (z.is_nan(), z.is_finite(), z.is_infinite()),
    (z.powi(n), z.powu(n as u32), z.powi(2), z.powu(1)),
]);

/// Each function is near the host's, and has the same infinities, NaNs and signs of zero.
macro_rules! approximates {
    (|$z:ident| [$($case:expr),* $(,)?]) => {
        const CASES: &[&str] = &[$(stringify!($case)),*];

        #[device]
        fn functions($z: Complex32) -> [Complex32; CASE_COUNT] {
            [$($case),*]
        }
    };
}

#[device]
const CASE_COUNT: usize = 26;

approximates!(|z| [
    Complex::new(z.norm(), z.arg()),
    Complex::new(z.to_polar().1, z.to_polar().0),
    Complex::cis(z.re),
    Complex::from_polar(z.re, z.im),
    z.finv(),
    z.fdiv(Complex::new(2e30, -1e30)),
    z.exp(),
    z.exp2(),
    z.expf(1.5),
    z.ln(),
    z.log(3.0),
    z.log2() + z.log10(),
    z.sqrt(),
    z.powf(z.im * 0.3),
    z.powc(z * 0.3),
    z.sin(),
    z.cos(),
    z.tan(),
    z.sinh(),
    z.cosh(),
    z.tanh(),
    z.asin(),
    z.acos(),
    z.atan(),
    z.asinh() + z.acosh(),
    z.atanh(),
]);

#[test]
fn functions_agree_with_num_complex() -> Result<()> {
    #[kernel(math = "strict")]
    fn evaluate(inputs: &[Complex32], out: &mut [[Complex32; CASE_COUNT]]) {
        let i = global_idx().x;
        if i < out.len() {
            out[i] = functions(inputs[i]);
        }
    }

    let inputs = numbers(&[0.0, -0.0, 1.0, -1.0, 0.3, -0.7, 2.5, -3.25, f32::INFINITY, f32::NEG_INFINITY, f32::NAN]);
    let dev = device();
    let mut out = dev.zeros(inputs.len())?;
    evaluate(&dev.upload(&inputs)?, &mut out).launch(&dev, inputs.len())?;
    for (&z, found) in inputs.iter().zip(out.to_vec()?) {
        for ((found, expected), case) in found.into_iter().zip(functions(z)).zip(CASES) {
            let is_near = |a: f32, b: f32| match () {
                () if a == 0.0 && b == 0.0 || b.is_infinite() => a.to_bits() == b.to_bits(),
                () if b.is_nan() => a.is_nan(),
                () => (a - b).abs() <= 2e-5 * b.abs().max(1.0),
            };
            let agrees = is_near(found.re, expected.re) && is_near(found.im, expected.im);
            assert!(agrees, "`{case}` for {z:?} is {found:?}, not {expected:?}");
        }
    }
    Ok(())
}

#[kernel(T = [f16, f32, f64], block = 4)]
fn reverse_and_turn<T: Float>(by: Option<Complex<T>>, values: &mut [Complex<T>]) {
    let (tile, t) = (shared::<[Complex<T>; 4]>(), thread_idx().x);
    tile[t] = values[t].conj() + T::ONE;
    sync_threads();
    values[t] = tile[3 - t];
    values[t] *= by.unwrap_or(Complex::from(-T::ONE));
}

#[test]
fn generic_kernels_take_complex_values_and_buffers() -> Result<()> {
    fn check<T: Float>() -> Result<()> {
        let number = |re: i16, im: i16| Complex::new(T::from_f32(re.into()), T::from_f32(im.into()));
        let (dev, start) = (device(), [0, 1, 2, 3].map(|i| number(i, 10 * i)));
        for (by, factor) in [(Some(number(2, -3)), number(2, -3)), (None, number(-1, 0))] {
            let mut values = dev.upload(&start)?;
            reverse_and_turn(by, &mut values).launch(&dev, 4)?;
            assert_eq!(values.to_vec()?, [3, 2, 1, 0].map(|i| number(i + 1, -10 * i) * factor));
        }
        Ok(())
    }

    check::<f16>()?;
    check::<f32>()?;
    check::<f64>()
}
