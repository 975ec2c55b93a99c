//! The benchmark's kernels that have barriers, at sizes that suit any device.

use kernel_runtime::{Grid, Result};

use crate::{
    support::device,
    versus_nvcc::families::{
        collectives, matrices,
        points::{self, kernels::Float4},
        products,
    },
};

/// Small integers, so that sums of their products are exact.
fn numbers(len: usize) -> Vec<f32> {
    (0..len).map(|i| (i % 7) as f32).collect()
}

#[test]
fn transpose() -> Result<()> {
    let (a, mut b) = (numbers(64 * 64), numbers(64 * 64));
    matrices::kernels::transpose(&a, &mut b, 64).launch(&device(), Grid::new([2, 2], [32, 8]))?;
    assert!((0..b.len()).all(|i| b[i] == a[i % 64 * 64 + i / 64]));
    Ok(())
}

#[test]
fn nbody() -> Result<()> {
    // Two tiles, of which only the last body has a mass.
    let mut bodies = [Float4 { x: 0.0, y: 0.0, z: 0.0, w: 0.0 }; 512];
    bodies[511] = Float4 { x: 2.0, y: 0.0, z: 0.0, w: 4.0 };
    let mut accelerations = [bodies[0]; 256];
    points::kernels::nbody(&bodies, &mut accelerations).launch(&device(), 256)?;
    assert!(accelerations.iter().all(|a| (a.x - 1.0).abs() < 1e-3 && a.y == 0.0));
    Ok(())
}

#[test]
fn sgemm() -> Result<()> {
    let n = 128;
    let (a, mut c) = (numbers(n * n), numbers(n * n));
    products::kernels::sgemm(&a, &a, &mut c, n).launch(&device(), Grid::new(1, 256))?;
    assert!((0..n * n).step_by(37).all(|i| c[i] == (0..n).map(|k| a[i / n * n + k] * a[k * n + i % n]).sum()));
    Ok(())
}

#[test]
fn histogram() -> Result<()> {
    let (words, mut totals) = (Vec::from_iter((0..512).map(|i| (255 - i % 256) * 0x0101_0101)), [0; 256]);
    collectives::kernels::histogram(&words, &mut totals).launch(&device(), 512)?;
    assert_eq!(totals, [8; 256]);
    Ok(())
}
