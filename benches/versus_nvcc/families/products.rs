//! Products of square matrices.

use super::*;

family!("products.cu": matmul_naive FromLaunch, sgemm FromLaunch);

pub mod kernels {
    use kernel_runtime::prelude::*;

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
}

fn matmul_naive(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(2048, 32);
    let (a, b, c) = (contest.random(n * n)?, contest.random(n * n)?, contest.random(n * n)?);
    let plan = Plan { size: extent([n; 3]), threads: Threads::plane(n, n), params: params![a, b, c, n], work: work(n) };
    contest.run(plan, c, |c, to| to.launch(kernels::matmul_naive(&a.ours, &b.ours, c, n)), |c| multiply(&a, &b, c, n))
}

fn sgemm(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(4096, 128);
    let (a, b, c) = (contest.random(n * n)?, contest.random(n * n)?, contest.random(n * n)?);
    let threads = Threads::fixed([n / 128, n / 128], [256, 1]);
    let plan = Plan { size: extent([n; 3]), threads, params: params![a, b, c, n], work: work(n) };
    contest.run(plan, c, |c, to| to.launch(kernels::sgemm(&a.ours, &b.ours, c, n)), |c| multiply(&a, &b, c, n))
}

fn work(n: usize) -> Work {
    Work { bytes: 12 * n * n, flops: 2 * n * n * n }
}

fn multiply(a: &Data<f32>, b: &Data<f32>, c: &mut [f32], n: usize) {
    let (a, b) = (a.host(), b.host());
    (0..n * n).for_each(|i| c[i] = (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum());
}
