//! Attention against a softmax in `f64`.

use fastrand::Rng;
use kernel_algorithms::{__private::Method, ArgumentError, Half, Mask, Result, attention};
use kernel_runtime::{prelude::*, trace};

use crate::{
    halves::{DENSE, Effort, Layout, PADDED, SHIFTED, Sample, TRANSPOSED, for_each_method, some_of},
    support::{assert_proven, refusal},
};

/// Batches, heads, queries, keys and size.
type Sizes = [usize; 5];

fn cases(effort: Effort) -> Vec<(Sizes, Mask, Layout)> {
    let mut cases = vec![([1, 1, 3, 5, 64], Mask::Causal, PADDED)];
    if effort >= Effort::Little {
        cases.extend([
            ([1, 1, 131, 135, 64], Mask::Causal, DENSE),
            ([1, 1, 20, 70, 128], Mask::None, PADDED),
            ([2, 2, 4, 2, 64], Mask::Causal, TRANSPOSED),
            ([1, 1, 2, 0, 128], Mask::None, DENSE),
            ([1, 0, 2, 2, 64], Mask::None, DENSE),
        ]);
    }
    if effort == Effort::Much {
        for (size, mask) in [(64, Mask::None), (64, Mask::Causal), (128, Mask::None), (128, Mask::Causal)] {
            cases.extend([
                ([1, 1, 1, 1, size], mask, DENSE),
                ([2, 3, 1024, 1024, size], mask, DENSE),
                ([3, 2, 517, 333, size], mask, PADDED),
                ([1, 5, 200, 701, size], mask, DENSE),
                ([2, 2, 150, 150, size], mask, SHIFTED),
                // Several tiles for each multiprocessor, and an odd number in each head.
                ([9, 31, 300, 290, size], mask, DENSE),
            ]);
        }
    }
    cases
}

fn check<T: Half>(device: &Device, sizes: Sizes, mask: Mask, layout: Layout) -> Result<()> {
    let ([batches, heads, queries, keys, size], rng) = (sizes, &mut Rng::with_seed(3));
    let [q, k, v, mut out] = [queries, keys, keys, queries]
        .map(|len| Sample::<T, 4>::new(device, [batches, heads, len, size], layout, rng).unwrap());
    attention(device, q.view(), k.view(), v.view(), mask, &mut out.view_mut())?;
    out.download()?;
    for row in some_of(batches * heads * queries, 600_000 / (keys.max(1) * size), rng) {
        let (batch, head, query) = (row / queries / heads, row / queries % heads, row % queries);
        let score = |key| (0..size).map(|i| q.at([batch, head, query, i]) * k.at([batch, head, key, i])).sum::<f64>();
        let seen = (0..keys).filter(|&key| mask == Mask::None || key <= query);
        let weights = Vec::from_iter(seen.map(|key| (score(key) / (size as f64).sqrt()).exp()));
        let total: f64 = weights.iter().sum();
        for i in some_of(size, if keys < 150 { size } else { 16 }, rng) {
            let terms = weights.iter().enumerate().map(|(key, weight)| weight / total * v.at([batch, head, key, i]));
            let (expected, squares) =
                terms.fold((0.0, 0.0), |(sum, squares), term| (sum + term, squares + term * term));
            // The result is rounded, and so is each weight, whose errors are independent.
            let allowed = T::EPSILON.to_f64() * (f64::abs(expected) / 2.0 + 2.0 * f64::sqrt(squares)) + 2e-6;
            let (index, got) = ([batch, head, query, i], out.at([batch, head, query, i]));
            assert!(
                (got - expected).abs() <= allowed,
                "{index:?} of {sizes:?}, {mask:?}, {layout:?}: {got}, not {expected}"
            );
        }
    }
    Ok(())
}

fn agrees<T: Half>() {
    for_each_method(|device, effort| {
        cases(effort).into_iter().try_for_each(|(sizes, mask, layout)| check::<T>(device, sizes, mask, layout))
    });
}

#[test]
fn of_f16() {
    agrees::<f16>();
}

#[test]
fn of_bf16() {
    agrees::<bf16>();
}

#[test]
fn large_scores_do_not_overflow() {
    for_each_method(|device, effort| {
        if effort == Effort::Least {
            return Ok(());
        }
        // Only the last key counts for the first query, and only the first for the second.
        let rows = |values: &[f32]| device.upload(&Vec::from_iter(values.iter().flat_map(|&x| [f16::from_f32(x); 64])));
        let k = rows(&Vec::from_iter((1..=300u16).map(f32::from)))?;
        let (mut out, k) = (device.zeros(128)?, k.view([1, 1, 300, 64])?);
        for size in [1.125, 60000.0] {
            let q = rows(&[size, -size])?;
            attention(device, q.view([1, 1, 2, 64])?, k, k, Mask::None, &mut out.view_mut([1, 1, 2, 64])?)?;
            assert_eq!(out.to_vec()?, rows(&[300.0, 1.0])?.to_vec()?, "{size}");
        }
        Ok(())
    });
}

#[test]
fn the_launch_proves_every_index() -> Result<()> {
    let device = Device::cpu();
    let (q, mut out) = (device.zeros::<f16>(384)?, device.zeros(384)?);
    for method in [Method::Plain, Method::Portable] {
        let (q, mut out) = (q.view([1, 2, 3, 64])?, out.view_mut([1, 2, 3, 64])?);
        let (result, launches) = trace(|| method.force(|| attention(&device, q, q, q, Mask::Causal, &mut out)));
        result?;
        println!("{method:?}");
        assert_proven(&launches);
    }
    Ok(())
}

#[test]
fn wrong_shapes_write_nothing() -> Result<()> {
    let device = Device::cpu();
    let (all, mut out) = (device.zeros::<f16>(128)?, device.upload(&[f16::ONE; 128])?);
    let mut refused = |shapes: [[usize; 4]; 4]| {
        let [q, k, v, _] = shapes.map(|shape| all.view(shape).unwrap());
        refusal(attention(&device, q, k, v, Mask::None, &mut out.view_mut(shapes[3]).unwrap()))
    };
    for (position, name) in [(1, "k"), (2, "v"), (3, "out")] {
        let mut shapes = [[1, 1, 2, 64]; 4];
        shapes[position] = [1, 2, 1, 64];
        assert!(matches!(refused(shapes), ArgumentError::Shape { argument, .. } if argument == name));
    }
    assert!(matches!(refused([[1, 1, 4, 32]; 4]), ArgumentError::HeadSize(32)));
    assert_eq!(out.to_vec()?, [f16::ONE; 128]);
    Ok(())
}
