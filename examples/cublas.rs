//! Two of our kernels around a product by cuBLAS, in a program that uses cudarc: `cargo run --release --example cublas`.
//!
//! Nothing is copied between the two libraries, and nothing waits until the result is read.

use std::error::Error;

use cudarc::{
    cublas::{CudaBlas, Gemm, GemmConfig, sys::cublasOperation_t::CUBLAS_OP_N},
    driver::CudaContext,
};
use kernel_runtime::prelude::*;

const SIDE: usize = 1024;

#[kernel]
fn centre(mean: f32, values: &mut [f32]) {
    let i = global_idx().x;
    if i < values.len() {
        values[i] -= mean;
    }
}

#[kernel]
fn rectify(values: &[f32], out: &mut [f32]) {
    let i = global_idx().x;
    if i < out.len() {
        out[i] = values[i].max(0.0);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    if Device::best()?.compute_capability().is_none() {
        println!("skipped cublas: it needs an NVIDIA GPU");
        return Ok(());
    }
    // What the program has already. Small integers keep every sum exact.
    let stream = CudaContext::new(0)?.new_stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    let [inputs, weights] = [7, 5].map(|kinds| Vec::from_iter((0..SIDE * SIDE).map(|i| (i * i % 11 % kinds) as f32)));
    let (mut x, mut out) = (stream.clone_htod(&inputs)?, stream.alloc_zeros::<f32>(SIDE * SIDE)?);

    let dev = Device::from_cudarc(&stream)?;
    let (w, mut product) = (dev.upload(&weights)?, dev.zeros::<f32>(SIDE * SIDE)?);
    centre(2.0, &mut x).launch(&dev, SIDE * SIDE)?;
    let (n, op) = (SIDE as i32, CUBLAS_OP_N);
    let config = GemmConfig { transa: op, transb: op, m: n, n, k: n, alpha: 1.0, lda: n, ldb: n, beta: 0.0, ldc: n };
    // SAFETY: each matrix has that shape. cuBLAS reads them by columns, so the factors change places.
    unsafe { blas.gemm(config, &w, &x, &mut product)? };
    // Another stream is ordered with both libraries' work too.
    rectify(&product, &mut out).launch(&dev.stream()?, SIDE * SIDE)?;
    let out = stream.clone_dtoh(&out)?;

    for i in (0..SIDE * SIDE).step_by(997) {
        let sum: f32 = (0..SIDE).map(|k| (inputs[i / SIDE * SIDE + k] - 2.0) * weights[k * SIDE + i % SIDE]).sum();
        assert_eq!(out[i], sum.max(0.0), "element {i}");
    }
    println!(
        "cuBLAS and our kernels agree with the host on {dev}; the greatest result is {}",
        out.iter().fold(0.0, |a, &b| b.max(a))
    );
    Ok(())
}
