//! Steps in the training of a transformer, after llm.c.

use std::cell::RefCell;

use super::*;

family!("training.cu": layernorm_fwd FromData, layernorm_bwd FromData, adamw FromData, xent_backward FromData,
    embed_backward FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Normalises a row in each warp, and keeps its mean and reciprocal deviation for the backward pass.
    #[kernel(block = 128)]
    pub fn layernorm_fwd(x: &[f32], weight: &[f32], bias: &[f32], out: &mut [f32], stats: &mut [[f32; 2]]) {
        let (row, lane, channels) = (global_idx().x / 32, thread_idx().x % 32, weight.len());
        if row >= stats.len() {
            return;
        }
        let x = &x[row * channels..][..channels];
        let sum: f32 = x.iter().skip(lane).step_by(32).sum();
        let mean = warp::sum(sum) / channels as f32;
        let squares: f32 = x.iter().skip(lane).step_by(32).map(|v| (v - mean) * (v - mean)).sum();
        let rstd = (warp::sum(squares) / channels as f32 + 1e-5).rsqrt();
        if lane == 0 {
            stats[row] = [mean, rstd];
        }
        for c in (lane..channels).step_by(32) {
            out[row * channels + c] = (x[c] - mean) * rstd * weight[c] + bias[c];
        }
    }

    /// Finds the gradient of a layer norm's input, with a block for each row.
    #[kernel(block = 256)]
    pub fn layernorm_bwd(
        dout: &Tensor<f32, 2>,
        x: &Tensor<f32, 2>,
        weight: &[f32],
        stats: &[[f32; 2]],
        dx: &mut Tensor<f32, 2>,
    ) {
        let (row, [_, channels]) = (block_idx().x, x.shape());
        let [mean, rstd] = stats[row];
        let (mut sum, mut dot) = (0.0, 0.0);
        for c in (thread_idx().x..channels).step_by(256) {
            let dnorm = weight[c] * dout[[row, c]];
            sum += dnorm;
            dot += dnorm * (x[[row, c]] - mean) * rstd;
        }
        let dnorm_mean = block::sum(sum) / channels as f32;
        let dot_mean = block::sum(dot) / channels as f32;
        for c in (thread_idx().x..channels).step_by(256) {
            let norm = (x[[row, c]] - mean) * rstd;
            dx[[row, c]] = (weight[c] * dout[[row, c]] - dnorm_mean - norm * dot_mean) * rstd;
        }
    }

    /// The optimiser's settings for one step.
    #[device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Adam {
        pub rate: f32,
        pub beta1: f32,
        pub beta2: f32,
        pub correction1: f32,
        pub correction2: f32,
        pub epsilon: f32,
        pub decay: f32,
    }

    /// Updates each weight and its two moments.
    #[kernel]
    pub fn adamw(weights: &mut [f32], grads: &[f32], m: &mut [f32], v: &mut [f32], adam: Adam) {
        let i = global_idx().x;
        let Some(weight) = weights.get_mut(i) else { return };
        let grad = grads[i];
        m[i] = adam.beta1 * m[i] + (1.0 - adam.beta1) * grad;
        v[i] = adam.beta2 * v[i] + (1.0 - adam.beta2) * grad * grad;
        let (m_hat, v_hat) = (m[i] / adam.correction1, v[i] / adam.correction2);
        *weight -= adam.rate * (m_hat / (v_hat.sqrt() + adam.epsilon) + adam.decay * *weight);
    }

    /// Finds the gradient of the cross-entropy by the logits. A negative target marks a row to ignore.
    #[kernel]
    pub fn xent_backward(
        logits: &[f32],
        log_sums: &[f32],
        targets: &[i32],
        grads: &mut [f32],
        vocab: usize,
        scale: f32,
    ) {
        let i = global_idx().x;
        if i >= grads.len() {
            return;
        }
        let (row, token) = (i / vocab, i % vocab);
        grads[i] = match usize::try_from(targets[row]) {
            Ok(target) => {
                let indicator = if token == target { 1.0 } else { 0.0 };
                ((logits[i] - log_sums[row]).exp() - indicator) * scale
            }
            Err(_) => 0.0,
        };
    }

    /// Adds each position's gradient to its token's row of the embedding table.
    #[kernel]
    pub fn embed_backward(dout: &[f32], tokens: &[u32], dtable: &[Atomic<f32>], channels: usize) {
        let (c, position) = (global_idx().x, global_idx().y);
        if c < channels && position < tokens.len() {
            let token = tokens[position] as usize;
            dtable[token * channels + c].fetch_add(dout[position * channels + c], Relaxed);
        }
    }
}

/// The mean and the reciprocal deviation of a row.
fn moments(row: &[f32]) -> [f32; 2] {
    let mean = row.iter().sum::<f32>() / row.len() as f32;
    let variance = row.iter().map(|v| (v - mean).powi(2)).sum::<f32>() / row.len() as f32;
    [mean, (variance + 1e-5).sqrt().recip()]
}

fn layernorm_fwd(contest: &mut Contest) -> Result<Outcome> {
    let (rows, channels): (usize, usize) = contest.size((1 << 15, 768), (7, 75));
    let n = rows * channels;
    let (x, out) = (contest.random::<f32>(n)?, contest.random(n)?);
    let (weight, bias) = (contest.random::<f32>(channels)?, contest.random::<f32>(channels)?);
    let stats = contest.random::<[f32; 2]>(rows)?;
    let (threads, work) = (Threads::fixed([rows.div_ceil(4), 1], [128, 1]), Work { bytes: 8 * n, flops: 8 * n });
    let params = params![x, weight, bias, out, stats, rows, channels];
    let plan = Plan { size: extent([rows, channels]), threads, params, work };
    let reference = |out: &mut [f32]| {
        let (weight, bias) = (weight.host(), bias.host());
        for (x, out) in x.host().chunks(channels).zip(out.chunks_mut(channels)) {
            let [mean, rstd] = moments(x);
            (0..channels).for_each(|c| out[c] = (x[c] - mean) * rstd * weight[c] + bias[c]);
        }
    };
    let stats = RefCell::new(stats);
    contest.run(
        plan,
        out,
        |out, to| {
            to.launch(kernels::layernorm_fwd(&x.ours, &weight.ours, &bias.ours, out, &mut stats.borrow_mut().ours))
        },
        reference,
    )
}

fn layernorm_bwd(contest: &mut Contest) -> Result<Outcome> {
    let shape @ [rows, channels] = contest.size([8192, 2048], [3, 300]);
    let n = rows * channels;
    let (dout, x, dx) = (contest.random::<f32>(n)?, contest.random::<f32>(n)?, contest.random(n)?);
    let weight = contest.random::<f32>(channels)?;
    let stats = contest.generate(rows, |_, rng| [0.1 * f32::random(rng), 1.5 + 0.5 * rng.f32()])?;
    let (threads, work) = (Threads::fixed([rows, 1], [256, 1]), Work { bytes: 12 * n, flops: 13 * n });
    let plan = Plan { size: extent(shape), threads, params: params![dout, x, weight, stats, dx, channels], work };
    let reference = |dx: &mut [f32]| {
        let (dout, x, weight) = (dout.host(), x.host(), weight.host());
        for (row, [mean, rstd]) in stats.host().into_iter().enumerate() {
            let norm = |c: usize| (x[row * channels + c] - mean) * rstd;
            let dnorm = |c: usize| weight[c] * dout[row * channels + c];
            let sum: f32 = (0..channels).map(dnorm).sum();
            let dot: f32 = (0..channels).map(|c| dnorm(c) * norm(c)).sum();
            for c in 0..channels {
                dx[row * channels + c] = (dnorm(c) - (sum + norm(c) * dot) / channels as f32) * rstd;
            }
        }
    };
    contest.run(
        plan,
        dx,
        |dx, to| {
            let (dout, x) = (dout.ours.view(shape)?, x.ours.view(shape)?);
            to.launch(kernels::layernorm_bwd(&dout, &x, &weight.ours, &stats.ours, &mut dx.view_mut(shape)?))
        },
        reference,
    )
}

impl Argument for kernels::Adam {
    fn param(&self) -> Param {
        Param::value(*self)
    }
}

fn adamw(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(1 << 24, 1001);
    let (weights, grads) = (contest.random(n)?, contest.random::<f32>(n)?);
    let (m, v) = (contest.random::<f32>(n)?, contest.random_in(0.1..1.0, n)?);
    let (rate, beta1, beta2, epsilon, decay) = (0.01, 0.9, 0.95, 1e-8, 0.1);
    let (correction1, correction2) = (1.0 - f32::powi(beta1, 10), 1.0 - f32::powi(beta2, 10));
    let adam = kernels::Adam { rate, beta1, beta2, correction1, correction2, epsilon, decay };
    let (params, work) = (params![weights, grads, m, v, adam, n], Work { bytes: 28 * n, flops: 16 * n });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let (m, v) = (RefCell::new(m), RefCell::new(v));
    let reference = |weights: &mut [f32]| {
        let (grads, m, v) = (grads.host(), m.borrow().host(), v.borrow().host());
        for i in 0..n {
            let m = (beta1 * m[i] + (1.0 - beta1) * grads[i]) / correction1;
            let v = (beta2 * v[i] + (1.0 - beta2) * grads[i].powi(2)) / correction2;
            weights[i] -= rate * (m / (v.sqrt() + epsilon) + decay * weights[i]);
        }
    };
    contest.run(
        plan,
        weights,
        |weights, to| {
            to.launch(kernels::adamw(weights, &grads.ours, &mut m.borrow_mut().ours, &mut v.borrow_mut().ours, adam))
        },
        reference,
    )
}

fn xent_backward(contest: &mut Contest) -> Result<Outcome> {
    let (rows, vocab) = contest.size((512, 50257), (20, 53));
    let (n, scale) = (rows * vocab, 1.0 / rows as f32);
    let (logits, grads) = (contest.random::<f32>(n)?, contest.random(n)?);
    // The mean of the exponentials of such logits is about 1.175.
    let log_sum = (1.175 * vocab as f32).ln();
    let log_sums = contest.random_in(log_sum - 0.01..log_sum + 0.01, rows)?;
    let targets = contest.generate(rows, |row, rng| if row % 16 == 15 { -100 } else { rng.i32(0..vocab as i32) })?;
    let params = params![logits, log_sums, targets, grads, vocab, scale, n];
    let work = Work { bytes: 8 * n - rows / 16 * vocab * 4, flops: 4 * n };
    let plan = Plan { size: extent([rows, vocab]), threads: Threads::line(n), params, work };
    let reference = |grads: &mut [f32]| {
        let (logits, log_sums, targets) = (logits.host(), log_sums.host(), targets.host());
        for (row, grads) in grads.chunks_mut(vocab).enumerate() {
            grads.fill(0.0);
            if targets[row] >= 0 {
                (0..vocab).for_each(|t| grads[t] = (logits[row * vocab + t] - log_sums[row]).exp() * scale);
                grads[targets[row] as usize] -= scale;
            }
        }
    };
    contest.run(
        plan,
        grads,
        |grads, to| to.launch(kernels::xent_backward(&logits.ours, &log_sums.ours, &targets.ours, grads, vocab, scale)),
        reference,
    )
}

fn embed_backward(contest: &mut Contest) -> Result<Outcome> {
    let (positions, channels, vocab) = contest.size((1 << 15, 768, 50257), (29, 37, 11));
    let n = positions * channels;
    let (dout, dtable) = (contest.random::<f32>(n)?, contest.random(vocab * channels)?);
    // Some tokens are more common than others.
    let tokens = contest.generate(positions, |_, rng| (rng.f64().powi(2) * vocab as f64) as u32)?;
    let (params, work) = (params![dout, tokens, dtable, channels, positions], Work { bytes: 9 * n, flops: n });
    let plan = Plan { size: extent([positions, channels]), threads: Threads::plane(channels, positions), params, work };
    let reference = |dtable: &mut [f32]| {
        for (token, dout) in tokens.host().into_iter().zip(dout.host().chunks(channels)) {
            (0..channels).for_each(|c| dtable[token as usize * channels + c] += dout[c]);
        }
    };
    contest.run(
        plan,
        dtable,
        |dtable, to| to.launch(kernels::embed_backward(&dout.ours, &tokens.ours, dtable, channels)),
        reference,
    )
}
