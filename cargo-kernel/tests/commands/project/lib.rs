//! The kernels that the tests look at.

use kernel_runtime::prelude::*;

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_idx().x;
    if i < y.len() {
        y[i] += a * x[i];
    }
}

#[kernel(T = [f32, f64], N = [2])]
pub fn power<T: Float, const N: usize>(x: &mut [T]) {
    let i = global_idx().x;
    for _ in 0..N {
        x[i] = x[i] * x[i];
    }
}

#[kernel]
pub fn gather(table: &[f32], picks: &[u32], out: &mut [f32]) {
    let i = global_idx().x;
    let (größe, pick) = (2.0, picks[i]);
    out[i] = größe * crate::helpers::fetch(table, pick);
}

#[kernel(block = [32, 32])]
pub fn transpose(n: usize, from: &[f32], to: &mut [f32]) {
    let tile = shared::<[[f32; 32]; 32]>();
    let Dim3 { x, y, .. } = thread_idx();
    tile[y][x] = from[x * n + y];
    sync_threads();
    to[y * n + x] = (tile[x][y] as f64 * 0.1) as f32;
}

#[kernel(max_registers = 24)]
pub fn crowded(x: &mut [f32]) {
    let i = global_idx().x;
    let mut held = [0.0; 64];
    #[unroll]
    for k in 0..64 {
        held[k] = x[k * 1024 + i];
    }
    sync_threads();
    #[unroll]
    for k in 0..64 {
        x[k * 1024 + i] = held[63 - k];
    }
}

#[kernel(arch = ["sm_80", "sm_90a"])]
pub fn count(digits: &[u8], out: &mut [u32]) {
    let mut counts = [0; 64];
    for digit in digits {
        counts[*digit as usize % 64] += 1;
    }
    out[global_idx().x] = counts[thread_idx().x % 64];
}

#[kernel]
pub fn fill(x: &mut [u32]) {
    x[global_idx().x] = 1111;
}

#[cfg(feature = "extra")]
#[kernel]
pub fn optional(x: &mut [u32]) {
    x[global_idx().x] = 1;
}

pub mod helpers;
