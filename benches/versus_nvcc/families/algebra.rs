//! Dense and banded linear algebra, in single and double precision.

use std::array;

use super::*;

family!(
    "algebra.cu":
    gauss_step FromData, thomas_solve FromData, cyclic_reduce FromData, cholesky_solve FromData, covariance FromData
);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Eliminates the column `k` below the diagonal, and writes the trailing rows with their multipliers.
    #[kernel]
    pub fn gauss_step(a: &[f32], out: &mut [f32], n: usize, k: usize) {
        let (col, row) = (k + global_idx().x, k + 1 + global_idx().y);
        if row >= n || col >= n {
            return;
        }
        let factor = a[row * n + k] / a[k * n + k];
        out[row * n + col] = if col == k { factor } else { a[row * n + col] - factor * a[k * n + col] };
    }

    /// Solves interleaved tridiagonal systems of up to 160 rows, one to a thread.
    #[kernel]
    pub fn thomas_solve(
        lower: &[f64],
        diagonal: &[f64],
        upper: &[f64],
        rhs: &[f64],
        x: &mut [f64],
        rows: usize,
        systems: usize,
    ) {
        let system = global_idx().x;
        if system >= systems {
            return;
        }
        let mut ratios = [0.0; 160];
        let (mut ratio, mut value) = (0.0, 0.0);
        for row in 0..rows {
            let i = row * systems + system;
            let scale = 1.0 / (diagonal[i] - lower[i] * ratio);
            ratio = upper[i] * scale;
            value = (rhs[i] - lower[i] * value) * scale;
            ratios[row] = ratio;
            x[i] = value;
        }
        for row in (0..rows - 1).rev() {
            let i = row * systems + system;
            value = x[i] - ratios[row] * value;
            x[i] = value;
        }
    }

    /// The rows of a system that one block solves.
    #[device]
    pub const ROWS: usize = 256;

    /// Solves a tridiagonal system in each block, by parallel cyclic reduction.
    #[kernel(block = ROWS)]
    pub fn cyclic_reduce(lower: &[f32], diagonal: &[f32], upper: &[f32], rhs: &[f32], x: &mut [f32]) {
        let [sa, sb, sc, sd] = shared::<[[f32; ROWS]; 4]>();
        let (t, i) = (thread_idx().x, global_idx().x);
        let (mut a, mut b, mut c, mut d) = (lower[i], diagonal[i], upper[i], rhs[i]);
        let mut stride = 1;
        while stride < ROWS {
            (sa[t], sb[t], sc[t], sd[t]) = (a, b, c, d);
            sync_threads();
            if let Some(above) = t.checked_sub(stride) {
                let factor = a / sb[above];
                a = -factor * sa[above];
                b -= factor * sc[above];
                d -= factor * sd[above];
            }
            let below = t + stride;
            if below < ROWS {
                let factor = c / sb[below];
                c = -factor * sc[below];
                b -= factor * sa[below];
                d -= factor * sd[below];
            }
            sync_threads();
            stride *= 2;
        }
        x[i] = d / b;
    }

    /// A symmetric positive definite matrix, by rows.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub struct Matrix6(pub [[f32; 6]; 6]);

    /// Returns the lower factor of a matrix, with the reciprocals of its diagonal.
    #[device]
    fn factorise(Matrix6(mut l): Matrix6) -> [[f32; 6]; 6] {
        for j in 0..6 {
            l[j][j] = 1.0 / (0..j).fold(l[j][j], |rest, k| rest - l[j][k] * l[j][k]).sqrt();
            for i in j + 1..6 {
                l[i][j] = (0..j).fold(l[i][j], |rest, k| rest - l[i][k] * l[j][k]) * l[j][j];
            }
        }
        l
    }

    /// Solves a batch of 6 × 6 systems by Cholesky's method, one to a thread.
    #[kernel]
    pub fn cholesky_solve(matrices: &[Matrix6], rhs: &[[f32; 6]], solutions: &mut [[f32; 6]]) {
        let system = global_idx().x;
        let Some(&matrix) = matrices.get(system) else { return };
        let (l, mut x) = (factorise(matrix), rhs[system]);
        for i in 0..6 {
            x[i] = (0..i).fold(x[i], |rest, k| rest - l[i][k] * x[k]) * l[i][i];
        }
        for i in (0..6).rev() {
            x[i] = (i + 1..6).fold(x[i], |rest, k| rest - l[k][i] * x[k]) * l[i][i];
        }
        solutions[system] = x;
    }

    /// Computes the covariance of each pair of columns, and writes it on both sides of the diagonal.
    #[kernel]
    pub fn covariance(data: &Tensor<f64, 2>, means: &[f64], out: &mut Tensor<f64, 2>) {
        let (j, i) = (global_idx().x, global_idx().y);
        let [samples, features] = data.shape();
        if j >= features || i > j {
            return;
        }
        let sum: f64 = (0..samples).map(|s| (data[[s, i]] - means[i]) * (data[[s, j]] - means[j])).sum();
        let value = sum / (samples - 1) as f64;
        out[[i, j]] = value;
        out[[j, i]] = value;
    }
}

fn gauss_step(contest: &mut Contest) -> Result<Outcome> {
    let (n, k) = contest.size((1536, 100), (41, 5));
    let a = contest.generate(n * n, |i, rng| f32::random(rng) + if i % (n + 1) == 0 { 3.0 } else { 0.0 })?;
    let (out, left) = (contest.random(n * n)?, n - k);
    let (params, work) = (params![a, out, n, k], Work { bytes: 8 * left * left, flops: 2 * left * left });
    let plan = Plan { size: extent([n, n]), threads: Threads::plane(left, left - 1), params, work };
    let reference = |out: &mut [f32]| {
        let a = a.host();
        for row in k + 1..n {
            let factor = a[row * n + k] / a[k * n + k];
            out[row * n + k] = factor;
            (k + 1..n).for_each(|col| out[row * n + col] = a[row * n + col] - factor * a[k * n + col]);
        }
    };
    contest.run(plan, out, |out, to| to.launch(kernels::gauss_step(&a.ours, out, n, k)), reference)
}

fn thomas_solve(contest: &mut Contest) -> Result<Outcome> {
    let (rows, systems) = contest.size((72, 98_304), (11, 70));
    let n = rows * systems;
    let (lower, upper, rhs) = (contest.random::<f64>(n)?, contest.random::<f64>(n)?, contest.random::<f64>(n)?);
    let (diagonal, x) = (contest.generate(n, |_, rng| 2.5 + rng.f64())?, contest.random(n)?);
    let (params, work) = (params![lower, diagonal, upper, rhs, x, rows, systems], Work { bytes: 40 * n, flops: 9 * n });
    let plan = Plan { size: extent([systems, rows]), threads: Threads::line(systems), params, work };
    let reference = |x: &mut [f64]| {
        let bands = [&lower, &diagonal, &upper, &rhs].map(Data::host);
        for system in 0..systems {
            let solution = tridiagonal(rows, |row| bands.each_ref().map(|band| band[row * systems + system]));
            (0..rows).for_each(|row| x[row * systems + system] = solution[row]);
        }
    };
    contest.run(
        plan,
        x,
        |x, to| to.launch(kernels::thomas_solve(&lower.ours, &diagonal.ours, &upper.ours, &rhs.ours, x, rows, systems)),
        reference,
    )
}

fn cyclic_reduce(contest: &mut Contest) -> Result<Outcome> {
    let (rows, systems) = (kernels::ROWS, contest.size(1 << 15, 2));
    let n = rows * systems;
    // Nearly Poisson's equation, so that the couplings do not underflow in the last rounds.
    let (lower, upper) = (contest.random_in(-1.0..-0.98, n)?, contest.random_in(-1.0..-0.98, n)?);
    let (diagonal, rhs, x) = (contest.random_in(2.1..2.2, n)?, contest.random::<f32>(n)?, contest.random(n)?);
    let (params, work) = (params![lower, diagonal, upper, rhs, x], Work { bytes: 20 * n, flops: 97 * n });
    let plan = Plan { size: extent([systems, rows]), threads: Threads::fixed([systems, 1], [rows, 1]), params, work };
    let reference = |x: &mut [f32]| {
        let bands = [&lower, &diagonal, &upper, &rhs].map(Data::host);
        for first in (0..n).step_by(rows) {
            let solution = tridiagonal(rows, |row| bands.each_ref().map(|band| band[first + row].into()));
            (0..rows).for_each(|row| x[first + row] = solution[row] as f32);
        }
    };
    contest.run(
        plan,
        x,
        |x, to| to.launch(kernels::cyclic_reduce(&lower.ours, &diagonal.ours, &upper.ours, &rhs.ours, x)),
        reference,
    )
}

fn cholesky_solve(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(1_400_000, 101);
    let matrices = contest.generate(n, |_, rng| {
        let m = <[[f32; 6]; 6]>::random(rng);
        kernels::Matrix6(array::from_fn(|i| array::from_fn(|j| m[i.max(j)][i.min(j)] + if i == j { 7.0 } else { 0.0 })))
    })?;
    let (rhs, solutions) = (contest.random::<[f32; 6]>(n)?, contest.random(n)?);
    let (params, work) = (params![matrices, rhs, solutions, n], Work { bytes: 192 * n, flops: 169 * n });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |solutions: &mut [[f32; 6]]| {
        for ((x, kernels::Matrix6(m)), b) in solutions.iter_mut().zip(matrices.host()).zip(rhs.host()) {
            // Gauss-Seidel converges, since the diagonal dominates.
            for i in (0..6).cycle().take(600) {
                x[i] += (b[i] - (0..6).map(|j| m[i][j] * x[j]).sum::<f32>()) / m[i][i];
            }
        }
    };
    contest.run(plan, solutions, |x, to| to.launch(kernels::cholesky_solve(&matrices.ours, &rhs.ours, x)), reference)
}

fn covariance(contest: &mut Contest) -> Result<Outcome> {
    let (samples, features) = contest.size((1200, 1000), (23, 19));
    let (data, means) =
        (contest.random::<f64>(samples * features)?, contest.generate(features, |_, rng| 0.1 * rng.f64())?);
    let (n, out) = (features * features, contest.random(features * features)?);
    let work = Work { bytes: 8 * (samples * features + n), flops: 2 * samples * n };
    let (threads, params) = (Threads::plane(features, features), params![data, means, out, samples, features]);
    let plan = Plan { size: extent([samples, features]), threads, params, work };
    let reference = |out: &mut [f64]| {
        let (data, means) = (data.host(), means.host());
        for (cell, value) in out.iter_mut().enumerate() {
            let (i, j) = (cell / features, cell % features);
            let products = data.chunks(features).map(|row| (row[i] - means[i]) * (row[j] - means[j]));
            *value = products.sum::<f64>() / (samples - 1) as f64;
        }
    };
    contest.run(
        plan,
        out,
        |out, to| {
            let (data, mut out) = (data.ours.view([samples, features])?, out.view_mut([features, features])?);
            to.launch(kernels::covariance(&data, &means.ours, &mut out))
        },
        reference,
    )
}

/// Solves a system whose rows are `[lower, diagonal, upper, right-hand side]`.
fn tridiagonal(len: usize, row: impl Fn(usize) -> [f64; 4]) -> Vec<f64> {
    let mut rows: Vec<_> = (0..len).map(row).collect();
    for i in 1..len {
        let [_, b, c, d] = rows[i - 1];
        let factor = rows[i][0] / b;
        rows[i][1] -= factor * c;
        rows[i][3] -= factor * d;
    }
    let mut x = vec![0.0; len + 1];
    (0..len).rev().for_each(|i| x[i] = (rows[i][3] - rows[i][2] * x[i + 1]) / rows[i][1]);
    x.truncate(len);
    x
}
