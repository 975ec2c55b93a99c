//! Machine code that the build made.

use std::time::Instant;

use kernel_runtime::{Call, Result, Stage, prelude::*, reflect};

use crate::{
    sass,
    support::{self, nvidia_gpu},
};

#[device]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_idx().x;
    if i < y.len() {
        y[i] += a * x[i];
    }
}

#[kernel(cubin = false)]
pub fn from_ptx(a: f32, x: &[f32], y: &mut [f32]) {
    saxpy(a, x, y);
}

#[kernel(cubin = true, arch = ["sm_80", "sm_90"])]
fn from_cubin(a: f32, x: &[f32], y: &mut [f32]) {
    saxpy(a, x, y);
}

#[kernel(cubin = true, arch = ["sm_80", "sm_90a"])]
fn from_specific_cubin(a: f32, x: &[f32], y: &mut [f32]) {
    saxpy(a, x, y);
}

#[kernel(cubin = true, arch = ["sm_75"])]
fn from_the_fallback(a: f32, x: &[f32], y: &mut [f32]) {
    saxpy(a, x, y);
}

#[test]
fn a_cubin_has_its_lines_its_log_and_its_ptx() -> Result<()> {
    let kernel = reflect!(from_cubin);
    assert!(sass(kernel).contains("cubins.rs:16"), "{}", sass(kernel));
    assert!(kernel.link_log(&Device::cpu())?.contains("for 'sm_80'"));
    assert!(kernel.code(Stage::Ptx)?.contains(".target sm_80"));
    assert_eq!(reflect!(from_ptx).link_log(&Device::cpu())?, "");
    Ok(())
}

/// Prints the times of first launches, which `--nocapture` shows. `CUDA_CACHE_DISABLE=1` keeps the driver from
/// remembering the PTX.
#[test]
fn first_launches() {
    type Saxpy = for<'a> fn(&'a Buffer<f32>, &'a mut Buffer<f32>) -> Call<'a>;
    let kernels: [Saxpy; 4] = [
        |x, y| from_cubin(2.0, x, y),
        |x, y| from_specific_cubin(2.0, x, y),
        |x, y| from_ptx(2.0, x, y),
        |x, y| from_the_fallback(2.0, x, y),
    ];
    let Some(gpu) = nvidia_gpu() else { return };
    let times = support::output_of(|| {
        for kernel in kernels {
            let (x, mut y) = (gpu.upload(&[3.0; 1000])?, gpu.upload(&[1.0; 1000])?);
            gpu.synchronize()?;
            let (call, start) = (kernel(&x, &mut y), Instant::now());
            let kernel = call.kernel();
            call.launch(&gpu, 1000)?;
            gpu.synchronize()?;
            println!("{kernel}, with {} variants: {:.2?}", kernel.variants().len(), start.elapsed());
            assert_eq!(y.to_vec()?, [7.0; 1000]);
        }
        Ok(())
    });
    times.inspect(|(times, _)| print!("{times}"));
}
