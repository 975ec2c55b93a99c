//! Layers of neural networks.

use kernel_runtime::Complex;

use super::*;

family!("networks.cu": softmax FromLaunch, rms_norm FromLaunch, rope FromLaunch, bias_gelu FromLaunch);

pub mod kernels {
    use kernel_runtime::prelude::*;

    use super::collectives::kernels::warp_sum;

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

    /// Normalises each row by its root mean square, with a block for each row.
    #[kernel(block = 256)]
    pub fn rms_norm(x: &[f32], weights: &[f32], out: &mut [f32], cols: usize) {
        let row = block_idx().x * cols;
        let mut sum = 0.0;
        for j in (thread_idx().x..cols).step_by(256) {
            sum += x[row + j] * x[row + j];
        }
        let scale = (block::sum(sum) / cols as f32 + 1e-5).rsqrt();
        for j in (thread_idx().x..cols).step_by(256) {
            out[row + j] = x[row + j] * scale * weights[j];
        }
    }

    /// Turns each number in the first half of a head, with its partner in the second, by an angle from its token's row.
    #[kernel]
    pub fn rope(x: &[f32], cosines: &[f32], sines: &[f32], out: &mut [f32], heads: usize, half: usize) {
        let i = global_idx().x;
        if i >= out.len() / 2 {
            return;
        }
        let (head, j) = (i / half, i % half);
        let (angle, first) = (head / heads * half + j, head * 2 * half + j);
        let (cos, sin, a, b) = (cosines[angle], sines[angle], x[first], x[first + half]);
        out[first] = a * cos - b * sin;
        out[first + half] = a * sin + b * cos;
    }

    #[device]
    pub fn gelu(v: f32) -> f32 {
        0.5 * v * (1.0 + (0.797_884_6 * (v + 0.044_715 * v * v * v)).tanh())
    }

    #[kernel]
    pub fn bias_gelu(x: &[f32], bias: &[f32], out: &mut [f32], cols: usize) {
        let i = global_idx().x;
        if i < out.len() {
            out[i] = gelu(x[i] + bias[i % cols]);
        }
    }
}

pub const SOFTMAX_SHAPE: (usize, usize) = (1 << 16, 1024);

fn softmax(contest: &mut Contest) -> Result<Outcome> {
    let (rows, cols) = contest.size(SOFTMAX_SHAPE, (32, 45));
    let n = rows * cols;
    let (a, b) = (contest.random::<f32>(n)?, contest.random(n)?);
    let work = Work { bytes: 8 * n, flops: 7 * n };
    let plan =
        Plan { size: extent([rows, cols]), threads: Threads::line(rows * 32), params: params![a, b, cols], work };
    let reference = |b: &mut [f32]| {
        let powers: Vec<f32> = a.host().into_iter().map(f32::exp).collect();
        (0..n).for_each(|i| b[i] = powers[i] / powers[i / cols * cols..][..cols].iter().sum::<f32>());
    };
    contest.run(plan, b, |b, to| to.launch(kernels::softmax(&a.ours, b, cols)), reference)
}

fn rms_norm(contest: &mut Contest) -> Result<Outcome> {
    let (rows, cols) = contest.size((16384, 4096), (3, 301));
    let n = rows * cols;
    let (x, weights, out) = (contest.random::<f32>(n)?, contest.random::<f32>(cols)?, contest.random(n)?);
    let (threads, work) = (Threads::fixed([rows, 1], [256, 1]), Work { bytes: 8 * n, flops: 4 * n });
    let plan = Plan { size: extent([rows, cols]), threads, params: params![x, weights, out, cols], work };
    let reference = |out: &mut [f32]| {
        let weights = weights.host();
        for (x, out) in x.host().chunks(cols).zip(out.chunks_mut(cols)) {
            let size = (x.iter().map(|x| x * x).sum::<f32>() / cols as f32 + 1e-5).sqrt();
            (0..cols).for_each(|j| out[j] = x[j] / size * weights[j]);
        }
    };
    contest.run(plan, out, |out, to| to.launch(kernels::rms_norm(&x.ours, &weights.ours, out, cols)), reference)
}

fn rope(contest: &mut Contest) -> Result<Outcome> {
    let (tokens, heads, half) = contest.size((16384, 32, 64), (7, 3, 10));
    let (pairs, angles) = (tokens * heads * half, tokens * half);
    let angle = |i: usize| (i / half) as f32 * 1e-4f32.powf((i % half) as f32 / half as f32);
    let (cosines, sines) =
        (contest.generate(angles, |i, _| angle(i).cos())?, contest.generate(angles, |i, _| angle(i).sin())?);
    let (x, out) = (contest.random::<f32>(2 * pairs)?, contest.random(2 * pairs)?);
    let params = params![x, cosines, sines, out, heads, half, pairs];
    let work = Work { bytes: 16 * pairs + 8 * angles, flops: 6 * pairs };
    let plan = Plan { size: extent([tokens, heads, 2 * half]), threads: Threads::line(pairs), params, work };
    let reference = |out: &mut [f32]| {
        for (head, (x, out)) in x.host().chunks(2 * half).zip(out.chunks_mut(2 * half)).enumerate() {
            for j in 0..half {
                let turned = Complex::new(x[j], x[half + j]) * Complex::cis(angle(head / heads * half + j));
                (out[j], out[half + j]) = (turned.re, turned.im);
            }
        }
    };
    contest.run(
        plan,
        out,
        |out, to| to.launch(kernels::rope(&x.ours, &cosines.ours, &sines.ours, out, heads, half)),
        reference,
    )
}

fn bias_gelu(contest: &mut Contest) -> Result<Outcome> {
    let (rows, cols) = contest.size((16384, 3072), (19, 45));
    let n = rows * cols;
    let (x, bias, out) = (contest.random::<f32>(n)?, contest.random::<f32>(cols)?, contest.random(n)?);
    let (params, work) = (params![x, bias, out, cols, n], Work { bytes: 8 * n, flops: 10 * n });
    let plan = Plan { size: extent([rows, cols]), threads: Threads::line(n), params, work };
    let reference = |out: &mut [f32]| {
        let (x, bias) = (x.host(), bias.host());
        (0..n).for_each(|i| out[i] = kernels::gelu(x[i] + bias[i % cols]));
    };
    contest.run(plan, out, |out, to| to.launch(kernels::bias_gelu(&x.ours, &bias.ours, out, cols)), reference)
}
