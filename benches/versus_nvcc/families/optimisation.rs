//! Kernels from linear programming, annealing, optimal transport and reinforcement learning.

use std::array;

use kernel_runtime::prelude::device;

use self::{kernels::SITES, random::Xorshift};
use super::*;

family!("optimisation.cu": simplex_pivot FromData, anneal FromData, sinkhorn FromLaunch, advantages FromLaunch);

#[device]
pub mod random {
    /// Marsaglia's 32-bit generator.
    pub struct Xorshift(u32);

    impl Xorshift {
        pub fn new(seed: u32, stream: u32) -> Self {
            Self((seed ^ stream).wrapping_mul(0x9e37_79b9) | 1)
        }

        fn bits(&mut self) -> u32 {
            self.0 ^= self.0 << 13;
            self.0 ^= self.0 >> 17;
            self.0 ^= self.0 << 5;
            self.0
        }

        pub fn below(&mut self, limit: usize) -> usize {
            ((u64::from(self.bits()) * limit as u64) >> 32) as usize
        }

        pub fn uniform(&mut self) -> f32 {
            (self.bits() >> 8) as f32 / 16_777_216.0
        }
    }
}

pub mod kernels {
    use kernel_runtime::prelude::*;

    use super::random::Xorshift;

    /// Returns the least of the block's values, and the first thread that has it.
    #[device]
    fn block_argmin(value: f64) -> (f64, usize) {
        block::reduce((value, thread_idx().x), |a, b| if b.0 < a.0 { b } else { a })
    }

    /// Makes one pivot of Dantzig's rule in each of many small linear programs, or copies one that has none. A tableau
    /// has at most 128 rows and columns, with the costs in its last row and the bounds in its last column.
    #[kernel(block = 128)]
    pub fn simplex_pivot(tableaus: &Tensor<f64, 3>, next: &mut Tensor<f64, 3>) {
        const TOLERANCE: f64 = 1e-9;
        let factors = shared::<[f64; 128]>();
        let (program, t) = (block_idx().x, thread_idx().x);
        let [_, rows, columns] = tableaus.shape();
        let (cost, entering) = block_argmin(if t < columns - 1 { tableaus[[program, rows - 1, t]] } else { 0.0 });
        let mut ratio = f64::INFINITY;
        if t < rows {
            let factor = tableaus[[program, t, entering]];
            factors[t] = factor;
            if t < rows - 1 && factor > TOLERANCE {
                ratio = tableaus[[program, t, columns - 1]] / factor;
            }
        }
        // This reduction is also the barrier for `factors`.
        let (step, leaving) = block_argmin(ratio);
        if t >= columns {
            return;
        }
        if cost > -TOLERANCE || step == f64::INFINITY {
            for row in 0..rows {
                next[[program, row, t]] = tableaus[[program, row, t]];
            }
            return;
        }
        let scaled = tableaus[[program, leaving, t]] / factors[leaving];
        for (row, factor) in factors[..rows].iter().enumerate() {
            let entry = tableaus[[program, row, t]];
            next[[program, row, t]] = if row == leaving { scaled } else { entry - factor * scaled };
        }
    }

    /// The facilities of an assignment problem, and the sites for them.
    #[device]
    pub const SITES: usize = 30;

    /// Anneals layouts of a quadratic assignment problem by swapping pairs of facilities. Both matrices are symmetric.
    #[kernel(block = 128)]
    pub fn anneal(flows: &[i32], distances: &[i32], layouts: &mut [[u8; SITES]], heat: f32, steps: u32, seed: u32) {
        let (flow, distance) = (shared::<[[i32; SITES]; SITES]>(), shared::<[[i32; SITES]; SITES]>());
        for i in (thread_idx().x..SITES * SITES).step_by(128) {
            flow[i / SITES][i % SITES] = flows[i];
            distance[i / SITES][i % SITES] = distances[i];
        }
        sync_threads();
        let chain = global_idx().x;
        let Some(mut layout) = layouts.get(chain).copied() else { return };
        let (mut random, mut temperature) = (Xorshift::new(seed, chain as u32), heat);
        for _ in 0..steps {
            let a = random.below(SITES);
            let b = (a + 1 + random.below(SITES - 1)) % SITES;
            let (from_a, from_b) = (&distance[usize::from(layout[a])], &distance[usize::from(layout[b])]);
            let change: i32 = layout
                .iter()
                .enumerate()
                .filter(|&(k, _)| k != a && k != b)
                .map(|(k, &site)| (flow[a][k] - flow[b][k]) * (from_b[usize::from(site)] - from_a[usize::from(site)]))
                .sum();
            if random.uniform() < (-change as f32 / temperature).exp() {
                layout.swap(a, b);
            }
            temperature *= 0.97;
        }
        layouts[chain] = layout;
    }

    /// Makes half a Sinkhorn iteration between two point clouds, in the log domain. A warp finds a source's potential.
    #[kernel(block = 256)]
    pub fn sinkhorn(sources: &[[f32; 3]], targets: &[[f32; 3]], theirs: &[f32], ours: &mut [f32], blur: f32) {
        let sharpness = blur.recip();
        for i in (global_idx().x / warp::size()..sources.len()).step_by(global_dim().x / warp::size()) {
            let source = sources[i];
            let (mut largest, mut sum) = (f32::MIN, 0.0);
            for (target, potential) in targets.iter().zip(theirs).skip(warp::lane()).step_by(warp::size()) {
                let squared: f32 = source.iter().zip(target).map(|(a, b)| (a - b).powi(2)).sum();
                let score = (potential - 0.5 * squared) * sharpness;
                if score > largest {
                    sum = sum * (largest - score).exp() + 1.0;
                    largest = score;
                } else {
                    sum += (score - largest).exp();
                }
            }
            let overall = warp::reduce(largest, f32::max);
            let total = warp::sum(sum * (largest - overall).exp());
            if warp::lane() == 0 {
                ours[i] = -blur * (overall + (total / targets.len() as f32).ln());
            }
        }
    }

    /// Computes generalised advantage estimates, backwards through each environment's rollout. `values` has one more
    /// step than the others.
    #[kernel]
    pub fn advantages(
        rewards: &Tensor<f32, 2>,
        values: &Tensor<f32, 2>,
        ended: &Tensor<u8, 2>,
        out: &mut Tensor<f32, 2>,
        gamma: f32,
        lambda: f32,
    ) {
        let (env, [steps, envs]) = (global_idx().x, rewards.shape());
        if env >= envs {
            return;
        }
        let (mut advantage, mut next_value) = (0.0, values[[steps, env]]);
        for step in (0..steps).rev() {
            let discount = if ended[[step, env]] == 0 { gamma } else { 0.0 };
            let value = values[[step, env]];
            advantage = rewards[[step, env]] + discount * next_value - value + discount * lambda * advantage;
            out[[step, env]] = advantage;
            next_value = value;
        }
    }
}

fn simplex_pivot(contest: &mut Contest) -> Result<Outcome> {
    let shape @ [programs, rows, columns] = contest.size([4096, 51, 121], [5, 37, 45]);
    let (area, n) = (rows * columns, programs * rows * columns);
    // The bounds are positive, so each tableau is feasible. One in 64 is optimal already.
    let tableaus = contest.generate(n, |i, rng| {
        let optimal = i / area % 64 == 3 && i % area / columns == rows - 1;
        if optimal || i % columns == columns - 1 { 1.0 + rng.f64() } else { 2.0 * rng.f64() - 1.0 }
    })?;
    let next = contest.random::<f64>(n)?;
    let (threads, work) = (Threads::fixed([programs, 1], [128, 1]), Work { bytes: 16 * n, flops: 0 });
    let plan = Plan { size: extent(shape), threads, params: params![tableaus, next, rows, columns], work };
    let reference = |next: &mut [f64]| {
        for (old, new) in tableaus.host().chunks(area).zip(next.chunks_mut(area)) {
            new.copy_from_slice(old);
            let at = |row: usize, column: usize| old[row * columns + column];
            let gains = (0..columns - 1).filter(|&column| at(rows - 1, column) < 0.0);
            let Some(q) = gains.min_by(|&a, &b| at(rows - 1, a).total_cmp(&at(rows - 1, b))) else { continue };
            let ratio = |row: usize| at(row, columns - 1) / at(row, q);
            let limits = (0..rows - 1).filter(|&row| at(row, q) > 0.0);
            let Some(p) = limits.min_by(|&a, &b| ratio(a).total_cmp(&ratio(b))) else { continue };
            for i in 0..area {
                let (row, scaled) = (i / columns, at(p, i % columns) / at(p, q));
                new[i] = if row == p { scaled } else { old[i] - at(row, q) * scaled };
            }
        }
    };
    contest.run(
        plan,
        next,
        |next, to| to.launch(kernels::simplex_pivot(&tableaus.ours.view(shape)?, &mut next.view_mut(shape)?)),
        reference,
    )
}

fn anneal(contest: &mut Contest) -> Result<Outcome> {
    let (n, steps) = contest.size((1 << 16, 48_u32), (150, 10));
    let (heat, seed) = (60.0_f32, 0x1234_5678_u32);
    let traffic: Vec<i32> = (0..SITES * SITES).map(|_| contest.rng.i32(0..10)).collect();
    let flows = contest.generate(SITES * SITES, |i, _| traffic[i.min(i % SITES * SITES + i / SITES)])?;
    // The sites are a grid of six columns.
    let distances = contest.generate(SITES * SITES, |i, _| {
        let (a, b) = (i / SITES, i % SITES);
        ((a / 6).abs_diff(b / 6) + (a % 6).abs_diff(b % 6)) as i32
    })?;
    let layouts = contest.generate(n, |_, rng| {
        let mut layout: [u8; SITES] = array::from_fn(|site| site as u8);
        rng.shuffle(&mut layout);
        layout
    })?;
    let threads = Threads::fixed([n.div_ceil(128), 1], [128, 1]);
    let params = params![flows, distances, layouts, heat, steps, seed, n];
    let work = Work { bytes: 2 * SITES * n, flops: 4 * steps as usize * n };
    let plan = Plan { size: extent([n, steps as usize]), threads, params, work };
    let reference = |layouts: &mut [[u8; SITES]]| {
        let (flows, distances) = (flows.host(), distances.host());
        let cost = |layout: &[u8; SITES]| -> i32 {
            let pairs = (0..SITES).flat_map(|a| (0..a).map(move |b| (a, b)));
            let apart = |a: usize, b: usize| distances[usize::from(layout[a]) * SITES + usize::from(layout[b])];
            pairs.map(|(a, b)| flows[a * SITES + b] * apart(a, b)).sum()
        };
        for (chain, layout) in layouts.iter_mut().enumerate() {
            let (mut random, mut temperature) = (Xorshift::new(seed, chain as u32), heat);
            for _ in 0..steps {
                let (a, mut swapped) = (random.below(SITES), *layout);
                swapped.swap(a, (a + 1 + random.below(SITES - 1)) % SITES);
                if random.uniform() < ((cost(layout) - cost(&swapped)) as f32 / temperature).exp() {
                    *layout = swapped;
                }
                temperature *= 0.97;
            }
        }
    };
    contest.agreement = Agreement::Mostly;
    contest.run(
        plan,
        layouts,
        |layouts, to| to.launch(kernels::anneal(&flows.ours, &distances.ours, layouts, heat, steps, seed)),
        reference,
    )
}

fn sinkhorn(contest: &mut Contest) -> Result<Outcome> {
    let ((n, m), blur) = (contest.size((8192, 10_000), (21, 150)), 0.05_f32);
    let (sources, targets) = (contest.random::<[f32; 3]>(n)?, contest.random::<[f32; 3]>(m)?);
    let (theirs, ours) = (contest.random_in(-0.1..0.1, m)?, contest.random::<f32>(n)?);
    let threads = Threads::fixed([n.div_ceil(8), 1], [256, 1]);
    let work = Work { bytes: 16 * (n + m), flops: 14 * n * m };
    let plan =
        Plan { size: extent([n, m]), threads, params: params![sources, targets, theirs, ours, blur, n, m], work };
    let reference = |ours: &mut [f32]| {
        let (targets, theirs) = (targets.host(), theirs.host());
        for (potential, source) in ours.iter_mut().zip(sources.host()) {
            let cost = |j: usize| (0..3).map(|axis| (source[axis] - targets[j][axis]).powi(2)).sum::<f32>() / 2.0;
            let sum: f64 = (0..m).map(|j| f64::from((theirs[j] - cost(j)) / blur).exp()).sum();
            *potential = -blur * (sum / m as f64).ln() as f32;
        }
    };
    contest.run(
        plan,
        ours,
        |ours, to| to.launch(kernels::sinkhorn(&sources.ours, &targets.ours, &theirs.ours, ours, blur)),
        reference,
    )
}

fn advantages(contest: &mut Contest) -> Result<Outcome> {
    let shape @ [steps, envs] = contest.size([48, 16_384], [11, 70]);
    let (n, gamma, lambda) = (steps * envs, 0.99_f32, 0.95_f32);
    let (rewards, values) = (contest.random::<f32>(n)?, contest.random::<f32>(n + envs)?);
    let (ended, out) = (contest.generate(n, |_, rng| u8::from(rng.u8(..20) == 0))?, contest.random::<f32>(n)?);
    let params = params![rewards, values, ended, out, gamma, lambda, steps, envs];
    let work = Work { bytes: 13 * n, flops: 6 * n };
    let plan = Plan { size: extent(shape), threads: Threads::line(envs), params, work };
    let reference = |out: &mut [f32]| {
        let (rewards, values, ended) = (rewards.host(), values.host(), ended.host());
        for i in (0..n).rev() {
            let later = out.get(i + envs).copied().unwrap_or(0.0);
            let future = if ended[i] == 0 { gamma * (values[i + envs] + lambda * later) } else { 0.0 };
            out[i] = rewards[i] + future - values[i];
        }
    };
    contest.run(
        plan,
        out,
        |out, to| {
            let (rewards, values) = (rewards.ours.view(shape)?, values.ours.view([steps + 1, envs])?);
            let (ended, mut out) = (ended.ours.view(shape)?, out.view_mut(shape)?);
            to.launch(kernels::advantages(&rewards, &values, &ended, &mut out, gamma, lambda))
        },
        reference,
    )
}
