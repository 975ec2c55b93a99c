//! Solves a sparse system by conjugate gradients: `cargo run --release --example conjugate_gradient`.
//!
//! An iteration is three small kernels. Its scalars stay on the device, so the host has nothing to do between them, and
//! replays many iterations as one graph.

#![forbid(unsafe_code)]

use std::{error::Error, time::Instant};

use kernel_runtime::{Result, prelude::*};

/// The size of the residual at which to stop, as a share of the right-hand side's.
const TOLERANCE: f64 = 1e-8;

/// Iterations in the graph. The host looks at the residual only between replays.
const BATCH: usize = 25;

/// The rows of each thread in the kernels that add up a dot product, so that each sum over a block serves more rows.
const ROWS_PER_THREAD: usize = 8;

/// Adds up one term from each thread.
#[device]
fn accumulate(total: &Atomic<f64>, term: f64) {
    let sum = block::sum(term);
    if thread_idx().x == 0 {
        total.fetch_add(sum, Relaxed);
    }
}

/// Divides, taking zero over zero as zero, since a replay may go on after the solution is exact.
#[device]
fn ratio(a: f64, b: f64) -> f64 {
    if a == 0.0 { 0.0 } else { a / b }
}

/// `q = A p` and `pq += p · q`.
#[kernel(block = 256)]
fn multiply(starts: &[u32], columns: &[u32], values: &[f64], p: &[f64], q: &mut [f64], pq: &[Atomic<f64>]) {
    let mut term = 0.0;
    for row in (global_idx().x..q.len()).step_by(global_dim().x) {
        let mut sum = 0.0;
        for entry in starts[row] as usize..starts[row + 1] as usize {
            sum += values[entry] * p[columns[entry] as usize];
        }
        q[row] = sum;
        term += p[row] * sum;
    }
    accumulate(&pq[0], term);
}

/// Moves `x` to the least error along `p`, updates its residual `r`, and adds `r · r` to `next_rr`.
#[kernel(block = 256)]
fn descend(rr: &[f64], pq: &[f64], p: &[f64], q: &[f64], x: &mut [f64], r: &mut [f64], next_rr: &[Atomic<f64>]) {
    let (step, mut term) = (ratio(rr[0], pq[0]), 0.0);
    for i in (global_idx().x..x.len()).step_by(global_dim().x) {
        x[i] += step * p[i];
        r[i] -= step * q[i];
        term += r[i] * r[i];
    }
    accumulate(&next_rr[0], term);
}

/// Makes `p` the next direction, which is conjugate to all before it.
#[kernel]
fn turn(rr: &[f64], next_rr: &[f64], r: &[f64], p: &mut [f64]) {
    let i = global_idx().x;
    if i < p.len() {
        p[i] = r[i] + ratio(next_rr[0], rr[0]) * p[i];
    }
}

/// A square matrix in compressed sparse rows: row `i` has the entries `starts[i]..starts[i + 1]`.
struct Matrix {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Matrix {
    /// Poisson's equation on a square of `side` by `side` points, with zero beyond its edge.
    fn poisson(side: u32) -> Self {
        let mut matrix = Self { starts: vec![0], columns: Vec::new(), values: Vec::new() };
        for (y, x) in (0..side).flat_map(|y| (0..side).map(move |x| (y, x))) {
            for (dy, dx, value) in [(-1, 0, -1.0), (0, -1, -1.0), (0, 0, 4.0), (0, 1, -1.0), (1, 0, -1.0)] {
                let (y, x) = (y.wrapping_add_signed(dy), x.wrapping_add_signed(dx));
                if y < side && x < side {
                    matrix.columns.push(y * side + x);
                    matrix.values.push(value);
                }
            }
            matrix.starts.push(matrix.values.len() as u32);
        }
        matrix
    }

    /// Multiplies the matrix by a vector, on the host.
    fn times(&self, x: &[f64]) -> Vec<f64> {
        let term = |entry: u32| self.values[entry as usize] * x[self.columns[entry as usize] as usize];
        self.starts.windows(2).map(|row| (row[0]..row[1]).map(term).sum()).collect()
    }
}

struct Solution {
    x: Vec<f64>,
    iterations: usize,
}

/// Solves `A x = b` for a symmetric, positive definite `A`. `None` if that does not converge.
fn solve(dev: &Device, a: &Matrix, b: &[f64]) -> Result<Option<Solution>> {
    let (n, bb) = (b.len(), b.iter().map(|b| b * b).sum::<f64>());
    let (starts, columns, values) = (dev.upload(&a.starts)?, dev.upload(&a.columns)?, dev.upload(&a.values)?);
    let (mut x, mut r, mut p, mut q) = (dev.zeros(n)?, dev.upload(b)?, dev.upload(b)?, dev.zeros(n)?);
    let (mut rr, mut next_rr, mut pq) = (dev.upload(&[bb])?, dev.zeros(1)?, dev.zeros(1)?);

    let threads = n.div_ceil(ROWS_PER_THREAD);
    let graph = dev.stream()?.record(|stream| {
        for _ in 0..BATCH {
            stream.fill(&mut pq, 0.0)?;
            stream.fill(&mut next_rr, 0.0)?;
            multiply(&starts, &columns, &values, &p, &mut q, &mut pq).launch(stream, threads)?;
            descend(&rr, &pq, &p, &q, &mut x, &mut r, &mut next_rr).launch(stream, threads)?;
            turn(&rr, &next_rr, &r, &mut p).launch(stream, n)?;
            stream.copy(&mut rr, &next_rr)?;
        }
        Ok(())
    })?;

    // Without rounding, `n` iterations would always be enough.
    for replays in 1..=(2 * n).div_ceil(BATCH) {
        graph.replay()?;
        if rr.to_vec()?[0] <= TOLERANCE * TOLERANCE * bb {
            return Ok(Some(Solution { x: x.to_vec()?, iterations: replays * BATCH }));
        }
    }
    Ok(None)
}

fn largest_difference(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (dev, side) = (Device::best()?, 160);
    let a = Matrix::poisson(side);
    let exact: Vec<f64> = (0..side * side).map(|i| f64::from(i).sqrt().sin()).collect();
    let b = a.times(&exact);

    // The first launch of a kernel loads it, which is not what we want to time.
    solve(&dev, &Matrix::poisson(1), &[1.0])?;
    let start = Instant::now();
    let Solution { x, iterations } = solve(&dev, &a, &b)?.ok_or("the solver did not converge")?;
    let (time, error) = (start.elapsed(), largest_difference(&x, &exact));
    println!("{} unknowns on {dev} in {time:.2?}: {iterations} iterations, largest error {error:.1e}", x.len());
    Ok(())
}

#[test]
fn finds_a_known_solution() -> Result<()> {
    // The first is exact before its replay ends. The second takes several replays, and gives some threads two rows.
    for side in [1, 17] {
        let (a, mut rng) = (Matrix::poisson(side), fastrand::Rng::with_seed(1));
        let exact: Vec<f64> = (0..side * side).map(|_| rng.f64() - 0.5).collect();
        let solution = solve(&Device::best()?, &a, &a.times(&exact))?.expect("it converges");
        assert!(largest_difference(&solution.x, &exact) < 1e-6, "side {side}");
        assert!(solution.iterations <= 100, "steepest descent would need about 1,000");
    }
    Ok(())
}
