//! Products of halves against sums in `f64`.

use fastrand::Rng;
use kernel_algorithms::{__private::Method, ArgumentError, Epilogue, Gelu, Half, Result, fused_matmul, half_matmul};
use kernel_runtime::{View, ViewMut, prelude::*, trace};

use self::own::Shifted;
use crate::{
    halves::{DENSE, Effort, Layout, PADDED, SHIFTED, Sample, TRANSPOSED, for_each_method, is_hopper, some_of},
    support::{assert_proven, gpu, refusal},
};

#[device]
mod own {
    use kernel_algorithms::{Epilogue, Gelu};

    /// An epilogue that depends on everything that it is given. If `ASSERTS`, it refuses a place outside the product.
    #[derive(Clone, Copy)]
    pub(super) struct Shifted<const ASSERTS: bool> {
        pub(super) shape: [usize; 2],
    }

    impl<const ASSERTS: bool> Epilogue for Shifted<ASSERTS> {
        fn apply(&self, value: f32, row: usize, column: usize) -> f32 {
            assert!(!ASSERTS || (row < self.shape[0]) & (column < self.shape[1]));
            Gelu.apply(value, row, column) + (row % 4) as f32 - (column % 8) as f32
        }
    }
}

fn cases(effort: Effort) -> Vec<([usize; 3], [Layout; 3])> {
    let mut cases = vec![([9, 21, 11], [PADDED, TRANSPOSED, SHIFTED])];
    if effort >= Effort::Little {
        cases.extend([
            ([70, 131, 67], [TRANSPOSED, PADDED, TRANSPOSED]),
            ([130, 7, 3], [SHIFTED, DENSE, DENSE]),
            ([3, 0, 130], [DENSE; 3]),
            ([0, 5, 5], [DENSE; 3]),
        ]);
    }
    if effort == Effort::Much {
        for layouts in [
            [PADDED; 3],
            [PADDED, TRANSPOSED, PADDED],
            [TRANSPOSED, PADDED, DENSE],
            [TRANSPOSED, TRANSPOSED, PADDED],
            [TRANSPOSED; 3],
            [SHIFTED; 3],
            [DENSE; 3],
        ] {
            cases.extend(
                [[1, 1, 1], [128, 64, 256], [1100, 333, 517], [301, 77, 520], [2048, 1024, 2304], [2600, 200, 4360]]
                    .map(|shape| (shape, layouts)),
            );
        }
    }
    cases
}

/// Checks `multiply` against a reference that applies `finish` to each sum. `slack` is the error allowed beyond the
/// result's rounding.
fn check<T: Half>(
    device: &Device,
    ([m, k, n], layouts): ([usize; 3], [Layout; 3]),
    multiply: impl FnOnce(View<T, 2>, View<T, 2>, &mut ViewMut<T, 2>) -> Result<()>,
    finish: impl Fn(f64, usize, usize) -> f64,
    slack: f64,
) -> Result<()> {
    let rng = &mut Rng::with_seed((m + k + n) as u64);
    let (a, b) = (Sample::new(device, [m, k], layouts[0], rng)?, Sample::new(device, [k, n], layouts[1], rng)?);
    let mut c = Sample::new(device, [m, n], layouts[2], rng)?;
    multiply(a.view(), b.view(), &mut c.view_mut())?;
    c.download()?;
    for index in some_of(m * n, 400_000 / k.max(1), rng) {
        let (row, column) = (index / n, index % n);
        let sum: f64 = (0..k).map(|layer| a.at([row, layer]) * b.at([layer, column])).sum();
        let (got, expected) = (c.at([row, column]), finish(sum, row, column));
        let allowed = expected.abs() * T::EPSILON.to_f64() / 2.0 + (k + 1) as f64 * 1e-6 + slack * (sum.abs() + 1.0);
        assert!(
            (got - expected).abs() <= allowed,
            "[{row}, {column}] of {m} × {k} × {n}, {layouts:?}: {got}, not {expected}"
        );
    }
    Ok(())
}

fn products_agree<T: Half>() {
    for_each_method(|device, effort| {
        let multiply = |a: View<T, 2>, b: View<T, 2>, c: &mut ViewMut<T, 2>| half_matmul(device, a, b, c);
        cases(effort).into_iter().try_for_each(|case| check(device, case, multiply, |sum, _, _| sum, 0.0))
    });
}

#[test]
fn of_f16() {
    products_agree::<f16>();
}

#[test]
fn of_bf16() {
    products_agree::<bf16>();
}

fn gelu(x: f64) -> f64 {
    x / 2.0 * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
}

#[test]
fn with_a_bias_and_an_epilogue() {
    for_each_method(|device, effort| {
        for (number, case @ ([m, _, n], _)) in cases(effort).into_iter().enumerate() {
            let len = if number % 3 == 2 { 0 } else { n };
            let bias = Vec::from_iter((0..len).map(|column| f16::from_f32((column as f32).sin())));
            let shape = [m, n];
            let finish = |sum, row: usize, column: usize| {
                gelu(sum + bias.get(column).map_or(0.0, |bias| bias.to_f64())) + (row % 4) as f64 - (column % 8) as f64
            };
            let strict = Shifted::<true> { shape };
            check(
                device,
                case,
                |a, b, c| fused_matmul!(f16, Shifted<true>, device, a, b, &bias, strict, c),
                finish,
                5e-4,
            )?;
            if device.compute_capability() == Some(90) {
                let lax = Shifted::<false> { shape };
                check(
                    device,
                    case,
                    |a, b, c| fused_matmul!(f16, Shifted<false>, device, a, b, &bias, lax, c),
                    finish,
                    5e-4,
                )?;
            }
        }
        Ok(())
    });
}

#[test]
fn gelu_is_the_tanh_form() {
    for x in [-1e30, -5.0, -0.7, 0.0, 0.3, 2.0, 1e30f32] {
        assert!((f64::from(Gelu.apply(x, 0, 0)) - gelu(x.into())).abs() < 1e-6, "at {x}");
    }
}

#[test]
fn the_launch_proves_every_index() -> Result<()> {
    let device = Device::cpu();
    let (a, mut c) = (device.zeros::<f16>(6 * 8)?, device.zeros(6 * 6)?);
    for method in [Method::Plain, Method::Portable] {
        let (a, mut c) = (a.view([6, 8])?, c.view_mut([6, 6])?);
        let (result, launches) = trace(|| method.force(|| half_matmul(&device, a, a.t(), &mut c)));
        result?;
        assert_proven(&launches);
    }
    Ok(())
}

#[test]
fn hopper_takes_every_layout_of_aligned_factors() -> Result<()> {
    let Some(device) = gpu().filter(is_hopper) else { return Ok(()) };
    let (a, mut c) = (device.zeros::<bf16>(64)?, device.zeros(64)?);
    let (a, mut c) = (a.view([8, 8])?, c.view_mut([8, 8])?);
    let (result, launches) = trace(|| {
        [[a, a], [a, a.t()], [a.t(), a], [a.t(), a.t()]]
            .iter()
            .try_for_each(|&[a, b]| half_matmul(&device, a, b, &mut c))
    });
    assert_eq!(Vec::from_iter(launches.iter().map(|launch| launch.kernel().name())), ["multiply::<bf16, Identity>"; 4]);
    result
}

#[test]
fn wrong_shapes_write_nothing() -> Result<()> {
    let device = Device::cpu();
    let (a, mut c) = (device.zeros::<f16>(6)?, device.upload(&[f16::ONE; 4])?);
    let a = a.view([2, 3])?;
    let error = half_matmul(&device, a, a, &mut c.view_mut([2, 2])?).unwrap_err();
    assert_eq!(error.to_string(), "`b` has the shape [2, 3] but must have [3, 3]; pass a view of that shape");
    let error = half_matmul(&device, a, a.t(), &mut c.view_mut([1, 4])?);
    assert!(matches!(refusal(error), ArgumentError::Shape { argument: "c", .. }));
    let error = fused_matmul!(f16, Gelu, &device, a, a.t(), &[f16::ONE; 3], Gelu, &mut c.view_mut([2, 2])?);
    assert!(matches!(refusal(error), ArgumentError::Length { argument: "bias", len: 3, expected: 2 }));
    assert_eq!(c.to_vec()?, [f16::ONE; 4]);
    Ok(())
}
