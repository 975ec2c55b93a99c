//! The kernels of `baseline.cu`, as a user would write them in safe Rust.

#![forbid(unsafe_code)]
#![allow(clippy::needless_range_loop, reason = "the loops mirror the baseline's")]

use std::f32::consts::FRAC_1_SQRT_2;

use kernel_runtime::{prelude::*, random::Philox};

#[device]
fn warp_sum(mut v: f32) -> f32 {
    let mut lanes = 16;
    while lanes > 0 {
        v += warp::shuffle_xor(v, lanes);
        lanes /= 2;
    }
    v
}

#[device]
fn warp_max(mut v: f32) -> f32 {
    let mut lanes = 16;
    while lanes > 0 {
        v = v.max(warp::shuffle_xor(v, lanes));
        lanes /= 2;
    }
    v
}

#[kernel]
pub fn saxpy(x: &[f32], y: &mut [f32]) {
    let i = global_idx().x;
    if i < y.len() {
        y[i] += 2.0 * x[i];
    }
}

#[kernel]
pub fn reduce(x: &[f32], out: &[Atomic<f32>]) {
    let mut sum = 0.0;
    for i in (global_idx().x..x.len()).step_by(global_dim().x) {
        sum += x[i];
    }
    sum = warp_sum(sum);
    if warp::lane() == 0 {
        out[0].fetch_add(sum, Relaxed);
    }
}

#[kernel(block = [32, 8])]
pub fn transpose(a: &[f32], b: &mut [f32], n: usize) {
    let tile = shared::<[[f32; 33]; 32]>();
    let (block, thread) = (block_idx(), thread_idx());
    let (x, y) = (block.x * 32 + thread.x, block.y * 32 + thread.y);
    for j in (0..32).step_by(8) {
        tile[thread.y + j][thread.x] = a[(y + j) * n + x];
    }
    sync_threads();
    let (x, y) = (block.y * 32 + thread.x, block.x * 32 + thread.y);
    for j in (0..32).step_by(8) {
        b[(y + j) * n + x] = tile[thread.x][thread.y + j];
    }
}

#[kernel]
pub fn stencil(a: &[f32], b: &mut [f32], n: usize) {
    let (x, y) = (global_idx().x, global_idx().y);
    if x == 0 || y == 0 || x >= n - 1 || y >= n - 1 {
        return;
    }
    let i = y * n + x;
    b[i] = 0.25 * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

#[kernel]
pub fn tensor_stencil(a: &Tensor<f32, 2>, b: &mut Tensor<f32, 2>) {
    let (x, y) = (global_idx().x, global_idx().y);
    let [rows, cols] = a.shape();
    if x == 0 || y == 0 || x >= cols - 1 || y >= rows - 1 {
        return;
    }
    b[[y, x]] = 0.25 * (a[[y, x - 1]] + a[[y, x + 1]] + a[[y - 1, x]] + a[[y + 1, x]]);
}

#[device]
#[derive(Clone, Copy, Element)]
#[repr(C, align(16))]
pub struct Float4 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub w: f32,
}

#[kernel(block = 256)]
pub fn nbody(bodies: &[Float4], accelerations: &mut [Float4]) {
    let tile = shared::<[Float4; 256]>();
    let me = bodies[global_idx().x];
    let mut a = Float4 { x: 0.0, y: 0.0, z: 0.0, w: 0.0 };
    for start in (0..bodies.len()).step_by(256) {
        tile[thread_idx().x] = bodies[start + thread_idx().x];
        sync_threads();
        for j in 0..256 {
            let other = tile[j];
            let (dx, dy, dz) = (other.x - me.x, other.y - me.y, other.z - me.z);
            let r = (1e-3 + dx * dx + dy * dy + dz * dz).rsqrt();
            let f = r * r * r * other.w;
            a.x += dx * f;
            a.y += dy * f;
            a.z += dz * f;
        }
        sync_threads();
    }
    accelerations[global_idx().x] = a;
}

#[kernel]
pub fn matmul_naive(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
    let (x, y) = (global_idx().x, global_idx().y);
    let mut sum = 0.0;
    for k in 0..n {
        sum += a[y * n + k] * b[k * n + x];
    }
    c[y * n + x] = sum;
}

#[kernel(block = 256)]
pub fn sgemm(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
    let a_tile = shared::<[[f32; 132]; 8]>();
    let b_tile = shared::<[[f32; 128]; 8]>();
    let t = thread_idx().x;
    let (r0, c0) = (block_idx().y * 128, block_idx().x * 128);
    let (tr, tc) = (t / 16 * 8, t % 16 * 8);
    let mut sums = [[0.0; 8]; 8];
    for k0 in (0..n).step_by(8) {
        for j in 0..4 {
            let e = t + 256 * j;
            a_tile[e % 8][e / 8] = a[(r0 + e / 8) * n + k0 + e % 8];
            b_tile[e / 128][e % 128] = b[(k0 + e / 128) * n + c0 + e % 128];
        }
        sync_threads();
        #[unroll]
        for k in 0..8 {
            for i in 0..8 {
                for j in 0..8 {
                    sums[i][j] += a_tile[k][tr + i] * b_tile[k][tc + j];
                }
            }
        }
        sync_threads();
    }
    #[unroll]
    for i in 0..8 {
        #[unroll]
        for j in 0..8 {
            c[(r0 + tr + i) * n + c0 + tc + j] = sums[i][j];
        }
    }
}

#[kernel]
pub fn softmax(a: &[f32], b: &mut [f32], cols: usize) {
    let (row, lane) = (global_idx().x / 32 * cols, thread_idx().x % 32);
    let mut top = -1e30f32;
    for j in (lane..cols).step_by(32) {
        top = top.max(a[row + j]);
    }
    top = warp_max(top);
    let mut sum = 0.0;
    for j in (lane..cols).step_by(32) {
        sum += (a[row + j] - top).exp();
    }
    let scale = 1.0 / warp_sum(sum);
    for j in (lane..cols).step_by(32) {
        b[row + j] = (a[row + j] - top).exp() * scale;
    }
}

#[kernel(block = 256)]
pub fn histogram(words: &[u32], totals: &[Atomic<u32>]) {
    let (bins, t) = (shared::<[Atomic<u32>; 256]>(), thread_idx().x);
    bins[t].store(0, Relaxed);
    sync_threads();
    for i in (global_idx().x..words.len()).step_by(global_dim().x) {
        for byte in words[i].to_le_bytes() {
            bins[usize::from(byte)].fetch_add(1, Relaxed);
        }
    }
    sync_threads();
    totals[t].fetch_add(*bins[t].get_mut(), Relaxed);
}

#[device]
fn normal_cdf(x: f32) -> f32 {
    0.5 * Float::erfc(-FRAC_1_SQRT_2 * x)
}

#[kernel]
pub fn black_scholes(spots: &[f32], strikes: &[f32], terms: &[f32], prices: &mut [f32], rate: f32, volatility: f32) {
    let (i, n) = (global_idx().x, spots.len());
    if i >= n {
        return;
    }
    let (spot, strike, years) = (spots[i], strikes[i], terms[i]);
    let spread = volatility * years.sqrt();
    let d = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
    let discounted = strike * (-rate * years).exp();
    let call = spot * normal_cdf(d) - discounted * normal_cdf(d - spread);
    prices[i] = call;
    prices[n + i] = call - spot + discounted;
}

#[kernel(block = 256)]
pub fn monte_carlo(total: &[Atomic<f32>], seed: u64, paths: usize, drift: f32, spread: f32) {
    let mut random = Philox::new(seed, global_idx().x as u64);
    let mut sum = 0.0;
    for _ in 0..paths / 4 {
        let (a, b) = (random.normal_pair::<f32>(), random.normal_pair::<f32>());
        for z in [a.0, a.1, b.0, b.1] {
            sum += ((drift + spread * z).exp() - 1.0).max(0.0);
        }
    }
    sum = block::sum(sum);
    if thread_idx().x == 0 {
        total[0].fetch_add(sum, Relaxed);
    }
}

#[kernel(block = 256)]
pub fn block_scan(a: &[u32], b: &mut [u32]) {
    let i = global_idx().x;
    b[i] = block::scan(a[i], u32::wrapping_add);
}
