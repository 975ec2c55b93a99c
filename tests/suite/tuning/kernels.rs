//! The kernels, written with no thought of tuning.

use kernel_runtime::prelude::*;

#[kernel(tune = false)]
pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_idx().x;
    if i < y.len() {
        y[i] = a.mul_add(x[i], y[i]);
    }
}

#[kernel(tune = false)]
pub fn brighten(pixels: &mut [u8], by: u8) {
    let i = global_idx().x;
    if i >= pixels.len() {
        return;
    }
    pixels[i] = pixels[i].saturating_add(by);
}

#[kernel(tune = false, math = "strict")]
pub fn widen(n: i32, halves: &[f16], out: &mut [f64]) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as i32;
    if i < n {
        out[i as usize] /= halves[i as usize].to_f32() as f64;
    }
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
pub struct Point {
    pub x: f32,
    pub y: f32,
    pub hits: u32,
}

#[kernel(tune = false)]
pub fn turn(points: &mut [Point]) {
    let i = global_idx().x;
    if i < points.len() {
        let Point { x, y, hits } = points[i];
        points[i] = Point { x: y, y: x + y, hits: hits + 1 };
    }
}

#[kernel(tune = false)]
pub fn count_threads(marks: &mut [u32], count: &[Atomic<u32>]) {
    marks[global_idx().x] += global_dim().x as u32;
    count[0].fetch_add(1, Relaxed);
}

#[kernel(tune = false)]
pub fn add_lane(out: &mut [u32]) {
    let i = global_idx().x;
    if i < out.len() {
        out[i] += thread_idx().x as u32 % 32;
    }
}

#[kernel(tune = false, math = "strict")]
pub fn grow(values: &mut [f32]) {
    for i in (global_idx().x..values.len()).step_by(global_dim().x) {
        values[i] = values[i] * 1.5 + 1.0;
    }
}

#[kernel(tune = false)]
pub fn blur(width: i32, height: i32, image: &[f32], out: &mut [f32]) {
    let (x, y) = (global_idx().x as i32, global_idx().y as i32);
    if x >= width || y >= height {
        return;
    }
    let mut sum = 0.0;
    for dy in -1..=1 {
        for dx in -1..=1 {
            let (column, row) = ((x + dx).max(0).min(width - 1), (y + dy).max(0).min(height - 1));
            sum += image[(row * width + column) as usize];
        }
    }
    out[(y * width + x) as usize] = sum;
}

#[kernel(tune = false, math = "strict")]
pub fn slope(image: &Tensor<f32, 2>, out: &mut Tensor<f32, 2>) {
    let ([height, width], Dim3 { x, y, .. }) = (out.shape(), global_idx());
    if x + 1 < width && y > 0 && y < height {
        out[[y, x]] = image[[y, x + 1]] + image[[y - 1, x]] * 0.25;
    }
}

#[kernel(tune = false)]
pub fn relax(nx: usize, ny: usize, nz: usize, u: &[f32], out: &mut [f32]) {
    let Dim3 { x, y, z } = global_idx();
    if x == 0 || y == 0 || z == 0 || x + 1 >= nx || y + 1 >= ny || z + 1 >= nz {
        return;
    }
    let i = (z * ny + y) * nx + x;
    out[i] = u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] + u[i - nx * ny] + u[i + nx * ny];
}

#[kernel(tune = false)]
pub fn matmul(m: usize, n: usize, depth: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    let (column, row) = (global_idx().x, global_idx().y);
    if row < m && column < n {
        let mut sum = 0.0;
        for k in 0..depth {
            sum = a[row * depth + k].mul_add(b[k * n + column], sum);
        }
        c[row * n + column] = sum;
    }
}

#[kernel(tune = false)]
pub fn gather(table: &[f32], indices: &[u32], out: &mut [f32]) {
    let i = global_idx().x;
    if i < out.len() {
        out[i] = table[indices[i] as usize];
    }
}

#[kernel(tune = false)]
pub fn invert(width: usize, height: usize, values: &mut [u32]) {
    let Dim3 { x, y, .. } = global_idx();
    if x < width && y < height {
        values[y * width + x] = 1000 / values[y * width + x];
    }
}

#[kernel(tune = false)]
pub fn spmv(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
    let row = global_idx().x;
    if row < y.len() {
        let mut sum = 0.0;
        for k in starts[row] as usize..starts[row + 1] as usize {
            sum = values[k].mul_add(x[columns[k] as usize], sum);
        }
        y[row] = sum;
    }
}
