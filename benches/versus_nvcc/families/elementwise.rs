//! Kernels in which each thread has one element of each array.

use kernel_runtime::f16;

use super::*;

family!("elementwise.cu": saxpy FromLaunch, add_relu_f16 FromLaunch, blend_u8 FromLaunch);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// The kernel that the README shows.
    #[kernel]
    pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
        let i = global_idx().x;
        if i < y.len() {
            y[i] += a * x[i];
        }
    }

    #[kernel]
    pub fn add_relu_f16(a: &[f16], b: &[f16], out: &mut [f16]) {
        let i = global_idx().x;
        if i < out.len() {
            out[i] = f16::from_f32((a[i].to_f32() + b[i].to_f32()).max(0.0));
        }
    }

    #[kernel]
    pub fn blend_u8(front: &[u8], back: &[u8], out: &mut [u8], alpha: u32) {
        let i = global_idx().x;
        if i < out.len() {
            out[i] = ((front[i] as u32 * alpha + back[i] as u32 * (255 - alpha) + 127) / 255) as u8;
        }
    }
}

pub const SAXPY_LEN: usize = 1 << 26;

fn saxpy(contest: &mut Contest) -> Result<Outcome> {
    let (n, a) = (contest.size(SAXPY_LEN, 1001), 2.0f32);
    let (x, y) = (contest.random(n)?, contest.random(n)?);
    let work = Work { bytes: 12 * n, flops: 2 * n };
    let plan = Plan { size: count(n), threads: Threads::line(n), params: params![a, x, y, n], work };
    let reference = |y: &mut [f32]| y.iter_mut().zip(x.host()).for_each(|(y, x): (_, f32)| *y += a * x);
    contest.run(plan, y, |y, to| to.launch(kernels::saxpy(a, &x.ours, y)), reference)
}

fn add_relu_f16(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(1 << 26, 1001);
    let (a, b, out) = (contest.random::<f16>(n)?, contest.random::<f16>(n)?, contest.random(n)?);
    let work = Work { bytes: 6 * n, flops: 2 * n };
    let plan = Plan { size: count(n), threads: Threads::line(n), params: params![a, b, out, n], work };
    let reference = |out: &mut [f16]| {
        let (a, b) = (a.host(), b.host());
        (0..n).for_each(|i| out[i] = (a[i] + b[i]).max(f16::ZERO));
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, out, |out, to| to.launch(kernels::add_relu_f16(&a.ours, &b.ours, out)), reference)
}

fn blend_u8(contest: &mut Contest) -> Result<Outcome> {
    let (n, alpha) = (contest.size(1 << 27, 1001), 77u32);
    let (front, back, out) = (contest.random::<u8>(n)?, contest.random::<u8>(n)?, contest.random(n)?);
    let work = Work { bytes: 3 * n, flops: 0 };
    let plan = Plan { size: count(n), threads: Threads::line(n), params: params![front, back, out, alpha, n], work };
    let reference = |out: &mut [u8]| {
        let (front, back, share) = (front.host(), back.host(), f64::from(alpha) / 255.0);
        (0..n).for_each(|i| out[i] = (f64::from(front[i]) * share + f64::from(back[i]) * (1.0 - share)).round() as u8);
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, out, |out, to| to.launch(kernels::blend_u8(&front.ours, &back.ours, out, alpha)), reference)
}
