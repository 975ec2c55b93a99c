//! Pictures in which neighbouring pixels take very different times.

#[allow(clippy::duplicate_mod, reason = "the tests also include the example")]
#[path = "../../../examples/path_tracer/scene.rs"]
mod scene;
#[allow(clippy::duplicate_mod, reason = "the tests also include the example")]
#[path = "../../../examples/path_tracer/tracer.rs"]
mod tracer;

use fastrand::Rng;
use optics::Vec3;

use super::*;

family!("rendering.cu": mandelbrot FromLaunch, path_tracer FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    #[device]
    pub fn escape_time(x: usize, y: usize, step: f32, limit: u32) -> u32 {
        let (cr, ci) = (x as f32 * step - 2.0, y as f32 * step - 1.25);
        let (mut re, mut im, mut count) = (0.0f32, 0.0f32, 0);
        while count < limit && re * re + im * im <= 4.0 {
            (re, im) = (re * re - im * im + cr, 2.0 * re * im + ci);
            count += 1;
        }
        count
    }

    #[kernel]
    pub fn mandelbrot(counts: &mut [u32], width: usize, height: usize, step: f32, limit: u32) {
        let (x, y) = (global_idx().x, global_idx().y);
        if x < width && y < height {
            counts[y * width + x] = escape_time(x, y, step, limit);
        }
    }
}

fn mandelbrot(contest: &mut Contest) -> Result<Outcome> {
    let (n, limit) = (contest.size(4096, 45), 256u32);
    let (counts, step) = (contest.random(n * n)?, 2.5 / n as f32);
    // Estimated from one pixel in 16 × 16. A trip has three multiplications, one doubling and four additions.
    let sampled =
        (0..n).step_by(16).flat_map(|y| (0..n).step_by(16).map(move |x| kernels::escape_time(x, y, step, limit)));
    let work = Work { bytes: 4 * n * n, flops: 8 * 256 * sampled.sum::<u32>() as usize };
    let size = format!("{}, {limit} trips", extent([n, n]));
    let plan = Plan { size, threads: Threads::plane(n, n), params: params![counts, n, n, step, limit], work };
    let reference =
        |counts: &mut [u32]| (0..n * n).for_each(|i| counts[i] = kernels::escape_time(i % n, i / n, step, limit));
    contest.agreement = Agreement::Mostly;
    contest.run(plan, counts, |counts, to| to.launch(kernels::mandelbrot(counts, n, n, step, limit)), reference)
}

fn path_tracer(contest: &mut Contest) -> Result<Outcome> {
    let (width, samples) = contest.size((1920, 16), (24, 2));
    let (shot, balls) = (scene::shot(width, samples), scene::spheres());
    let (height, pixels) = (shot.height, width * shot.height);
    let (spheres, picture) = (contest.upload(&balls)?, contest.random(pixels)?);
    let threads = Threads::fixed([width.div_ceil(16), height.div_ceil(8)], [16, 8]);
    // It counts only each path's first ray, which tries every sphere.
    let work = Work { bytes: 12 * pixels, flops: 17 * balls.len() * pixels * samples as usize };
    let size = format!("{}, {samples} paths", extent([width, height]));
    let plan = Plan { size, threads, params: params![shot, spheres, balls.len(), picture], work };
    let reference = |out: &mut [Vec3]| (0..pixels).for_each(|i| out[i] = shot.pixel(&balls, i % width, i / width));
    contest.agreement = Agreement::OnAverage;
    contest.run(plan, picture, |out, to| to.launch(tracer::path_tracer(shot, &spheres.ours, out)), reference)
}

impl Argument for tracer::Shot {
    fn param(&self) -> Param {
        Param::value(*self)
    }
}

impl Sample for Vec3 {
    fn random(rng: &mut Rng) -> Self {
        Self::new(f32::random(rng), f32::random(rng), f32::random(rng))
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        [self.x, self.y, self.z].into_iter().map(f64::from)
    }
}
