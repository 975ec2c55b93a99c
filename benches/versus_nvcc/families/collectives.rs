//! Kernels whose threads combine their values.

use super::*;

family!("collectives.cu": reduce FromLaunch, histogram FromLaunch, block_scan FromLaunch);

pub mod kernels {
    use kernel_runtime::prelude::*;

    #[device]
    pub fn warp_sum(mut v: f32) -> f32 {
        let mut lanes = 16;
        while lanes > 0 {
            v += warp::shuffle_xor(v, lanes);
            lanes /= 2;
        }
        v
    }

    #[kernel]
    pub fn reduce(x: &[f32], out: &[Atomic<f32>]) {
        let mut sum = 0.0;
        for i in (global_idx().x..x.len()).step_by(global_dim().x) {
            sum += x[i];
        }
        sum = warp_sum(sum);
        // On AMD's GPUs a warp may hold two such sums.
        if warp::lane().is_multiple_of(32) {
            out[0].fetch_add(sum, Relaxed);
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

    #[kernel(block = 256)]
    pub fn block_scan(a: &[u32], b: &mut [u32]) {
        let i = global_idx().x;
        b[i] = block::scan(a[i], u32::wrapping_add);
    }
}

/// The blocks that fill the 132 multiprocessors of an H100 once.
const BLOCKS: usize = 1056;

fn reduce(contest: &mut Contest) -> Result<Outcome> {
    let (n, threads) = contest.size((1 << 26, BLOCKS * 256), (3001, 512));
    // A sum near zero would have no correct digits to compare.
    let (x, sum) = (contest.random_in(-0.5..1.0, n)?, contest.random(1)?);
    let work = Work { bytes: 4 * n, flops: n };
    let plan = Plan { size: count(n), threads: Threads::Striding(threads), params: params![x, sum, n], work };
    let reference = |sum: &mut [f32]| sum[0] += x.host().iter().sum::<f32>();
    contest.run(plan, sum, |sum, to| to.launch(kernels::reduce(&x.ours, sum)), reference)
}

fn histogram(contest: &mut Contest) -> Result<Outcome> {
    let (n, blocks) = contest.size((1 << 26, BLOCKS), (1001, 2));
    let (words, totals) = (contest.random::<u32>(n)?, contest.random(256)?);
    let (threads, work) = (Threads::fixed([blocks, 1], [256, 1]), Work { bytes: 4 * n, flops: 0 });
    let plan = Plan { size: format!("{} bytes", count(4 * n)), threads, params: params![words, totals, n], work };
    let reference = |totals: &mut [u32]| {
        words.host().into_iter().flat_map(u32::to_le_bytes).for_each(|byte| totals[usize::from(byte)] += 1);
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, totals, |totals, to| to.launch(kernels::histogram(&words.ours, totals)), reference)
}

fn block_scan(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(1 << 26, 512);
    let (a, b) = (contest.random(n)?, contest.random(n)?);
    let (threads, work) = (Threads::fixed([n / 256, 1], [256, 1]), Work { bytes: 8 * n, flops: 0 });
    let plan = Plan { size: count(n), threads, params: params![a, b], work };
    let reference = |b: &mut [u32]| {
        b.copy_from_slice(&a.host());
        (0..n).filter(|i| i % 256 != 0).for_each(|i| b[i] = b[i].wrapping_add(b[i - 1]));
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, b, |b, to| to.launch(kernels::block_scan(&a.ours, b)), reference)
}
