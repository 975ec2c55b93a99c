//! Kernels without barriers on the CPU device, beside the loops that one would write with rayon.
//!
//! The two sides take turns, and each is given its least time, so that other work on the machine matters little.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use kernel_runtime::{Result, prelude::*};
use rayon::prelude::*;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_idx().x;
    if i < y.len() {
        y[i] += a * x[i];
    }
}

#[kernel]
fn stencil(side: usize, from: &[f32], to: &mut [f32]) {
    let (x, y) = (global_idx().x, global_idx().y);
    if x > 0 && y > 0 && x + 1 < side && y + 1 < side {
        let i = y * side + x;
        to[i] = 0.25 * (from[i - 1] + from[i + 1] + from[i - side] + from[i + side]);
    }
}

#[device]
fn escape_time(x: usize, y: usize, side: usize) -> f32 {
    let (re, im) = (3.0 * x as f32 / side as f32 - 2.0, 3.0 * y as f32 / side as f32 - 1.5);
    let (mut a, mut b, mut steps) = (0.0f32, 0.0f32, 0);
    while steps < 100 && a * a + b * b < 4.0 {
        (a, b) = (a * a - b * b + re, 2.0 * a * b + im);
        steps += 1;
    }
    steps as f32
}

#[kernel]
fn mandelbrot(side: usize, out: &mut [f32]) {
    let (x, y) = (global_idx().x, global_idx().y);
    if x < side && y < side {
        out[y * side + x] = escape_time(x, y, side);
    }
}

#[kernel]
fn gather(places: &[u32], from: &[f32], to: &mut [f32]) {
    let i = global_idx().x;
    if i < to.len() {
        to[i] = from[places[i] as usize];
    }
}

#[kernel]
fn matmul(side: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    let (col, row) = (global_idx().x, global_idx().y);
    if col < side && row < side {
        let mut sum = 0.0;
        for k in 0..side {
            sum += a[row * side + k] * b[k * side + col];
        }
        c[row * side + col] = sum;
    }
}

/// The elements of a flat array that one of rayon's tasks takes.
const CHUNK: usize = 4096;

fn main() -> Result<()> {
    let dev = Device::cpu();
    println!("| kernel | elements | ours, µs | rayon, µs | ratio |\n| --- | --: | --: | --: | --: |");
    for (side, matrix_side) in [black_box((300, 100)), black_box((4000, 500))] {
        let (len, mut rng) = (side * side, fastrand::Rng::with_seed(8));
        let data: Vec<_> = (0..len).map(|_| rng.f32()).collect();
        let places: Vec<_> = (0..len).map(|_| rng.u32(..len as u32)).collect();
        let (input, indices) = (dev.upload(&data)?, dev.upload(&places)?);
        let ours = |y: &mut _| saxpy(0.5, &input, y).launch(&dev, len);
        compare("saxpy", len, ours, |y| {
            let chunks = y.par_chunks_mut(CHUNK).zip(data.par_chunks(CHUNK));
            chunks.for_each(|(y, x)| y.iter_mut().zip(x).for_each(|(y, x)| *y += 0.5 * x));
        })?;
        let ours = |to: &mut _| stencil(side, &input, to).launch(&dev, [side, side]);
        compare("stencil", len, ours, |to| {
            to[side..len - side].par_chunks_mut(side).enumerate().for_each(|(y, to)| {
                let [above, row, below] = [0, 1, 2].map(|step| &data[(y + step) * side..][..side]);
                for (((to, row), above), below) in
                    to[1..].iter_mut().zip(row.windows(3)).zip(&above[1..]).zip(&below[1..])
                {
                    *to = 0.25 * (row[0] + row[2] + above + below);
                }
            });
        })?;
        let ours = |to: &mut _| gather(&indices, &input, to).launch(&dev, len);
        compare("gather", len, ours, |to| {
            let chunks = to.par_chunks_mut(CHUNK).zip(places.par_chunks(CHUNK));
            chunks.for_each(|(to, places)| to.iter_mut().zip(places).for_each(|(to, &at)| *to = data[at as usize]));
        })?;
        let (side, len) = (matrix_side, matrix_side * matrix_side);
        let ours = |out: &mut _| mandelbrot(side, out).launch(&dev, [side, side]);
        compare("Mandelbrot", len, ours, |out| each_cell(out, side, |x, y| escape_time(x, y, side)))?;
        let ours = |c: &mut _| matmul(side, &input, &input, c).launch(&dev, [side, side]);
        compare("matmul", len, ours, |c| {
            each_cell(c, side, |col, row| (0..side).map(|k| data[row * side + k] * data[k * side + col]).sum());
        })?;
    }
    Ok(())
}

fn each_cell(out: &mut [f32], side: usize, value: impl Fn(usize, usize) -> f32 + Sync) {
    let rows = out.par_chunks_mut(side).enumerate();
    rows.for_each(|(y, row)| row.iter_mut().enumerate().for_each(|(x, cell)| *cell = value(x, y)));
}

fn compare(
    name: &str,
    len: usize,
    ours: impl Fn(&mut Buffer<f32>) -> Result<()>,
    theirs: impl Fn(&mut [f32]),
) -> Result<()> {
    let (mut buffer, mut vector) = (Device::cpu().zeros(len)?, vec![0.0; len]);
    let (mut least, start) = ([Duration::MAX; 2], Instant::now());
    while start.elapsed() < Duration::from_secs(1) {
        // Several in a row, since the other side's idle workers spin for a while.
        for (side, least) in least.iter_mut().enumerate() {
            for _ in 0..4 {
                let start = Instant::now();
                if side == 0 {
                    ours(&mut buffer)?
                } else {
                    theirs(black_box(&mut vector))
                }
                *least = start.elapsed().min(*least);
            }
        }
    }
    // A kernel may fuse, which changes the last bits, and so a few of Mandelbrot's points.
    let differing = buffer.to_vec()?.iter().zip(&vector).filter(|(a, b)| (*a - *b).abs() > 1e-3 * b.abs()).count();
    assert!(differing <= if name == "Mandelbrot" { len / 100 } else { 0 }, "{differing} results of {name} differ");
    let [ours, theirs] = least.map(|time| time.as_secs_f64() * 1e6);
    println!("| {name} | {len} | {ours:.1} | {theirs:.1} | {:.2} |", ours / theirs);
    Ok(())
}
