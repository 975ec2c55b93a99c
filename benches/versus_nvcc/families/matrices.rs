//! Kernels that read each element of a row-major matrix once.

use super::*;

family!("matrices.cu": transpose FromLaunch, gemv FromLaunch, gemv_transposed FromLaunch);

pub mod kernels {
    use kernel_runtime::prelude::*;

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
    pub fn gemv(a: &[f32], x: &[f32], y: &mut [f32], rows: usize, cols: usize) {
        let row = global_idx().x;
        if row < rows {
            let mut sum = 0.0;
            for col in 0..cols {
                sum += a[row * cols + col] * x[col];
            }
            y[row] = sum;
        }
    }

    #[kernel]
    pub fn gemv_transposed(a: &[f32], x: &[f32], y: &mut [f32], rows: usize, cols: usize) {
        let col = global_idx().x;
        if col < cols {
            let mut sum = 0.0;
            for row in 0..rows {
                sum += a[row * cols + col] * x[row];
            }
            y[col] = sum;
        }
    }
}

fn transpose(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(8192, 64);
    let (a, b) = (contest.random(n * n)?, contest.random(n * n)?);
    let (threads, work) = (Threads::fixed([n / 32, n / 32], [32, 8]), Work { bytes: 8 * n * n, flops: 0 });
    let plan = Plan { size: extent([n, n]), threads, params: params![a, b, n], work };
    let reference =
        |b: &mut [f32]| a.host().into_iter().enumerate().for_each(|(i, value)| b[i % n * n + i / n] = value);
    contest.agreement = Agreement::Exactly;
    contest.run(plan, b, |b, to| to.launch(kernels::transpose(&a.ours, b, n)), reference)
}

fn gemv(contest: &mut Contest) -> Result<Outcome> {
    let (rows, cols) = contest.size((16384, 4096), (45, 19));
    let (a, x, y) = (contest.random::<f32>(rows * cols)?, contest.random::<f32>(cols)?, contest.random(rows)?);
    let (params, work) = (params![a, x, y, rows, cols], product_work(rows, cols));
    let plan = Plan { size: extent([rows, cols]), threads: Threads::line(rows), params, work };
    let reference = |y: &mut [f32]| {
        let (a, x) = (a.host(), x.host());
        (0..rows).for_each(|row| y[row] = a[row * cols..].iter().zip(&x).map(|(a, x)| a * x).sum());
    };
    contest.run(plan, y, |y, to| to.launch(kernels::gemv(&a.ours, &x.ours, y, rows, cols)), reference)
}

fn gemv_transposed(contest: &mut Contest) -> Result<Outcome> {
    let (rows, cols) = contest.size((4096, 16384), (19, 45));
    let (a, x, y) = (contest.random::<f32>(rows * cols)?, contest.random::<f32>(rows)?, contest.random(cols)?);
    let (params, work) = (params![a, x, y, rows, cols], product_work(rows, cols));
    let plan = Plan { size: extent([rows, cols]), threads: Threads::line(cols), params, work };
    let reference = |y: &mut [f32]| {
        let (a, x) = (a.host(), x.host());
        (0..cols).for_each(|col| y[col] = a[col..].iter().step_by(cols).zip(&x).map(|(a, x)| a * x).sum());
    };
    contest.run(plan, y, |y, to| to.launch(kernels::gemv_transposed(&a.ours, &x.ours, y, rows, cols)), reference)
}

fn product_work(rows: usize, cols: usize) -> Work {
    Work { bytes: 4 * (rows * cols + rows + cols), flops: 2 * rows * cols }
}
