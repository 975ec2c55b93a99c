//! The data and the launch of each kernel.
//!
//! To add one, write it in `baseline.cu` and in `twins.rs` under one name, and list a function of that name here.

use fastrand::Rng;
use optics::Vec3;

use crate::{
    Result,
    baseline::{Args, Shape},
    contest::{Contest, Outcome},
    data::{Agreement, Sample},
    scene, tracer,
    twins::{self, Float4},
};

pub type Case = fn(&mut Contest) -> Result<Outcome>;

pub const CASES: &[(&str, Case)] = &[
    ("saxpy", saxpy),
    ("reduce", reduce),
    ("transpose", transpose),
    ("stencil", stencil),
    ("nbody", nbody),
    ("matmul_naive", matmul_naive),
    ("sgemm", sgemm),
    ("softmax", softmax),
    ("histogram", histogram),
    ("black_scholes", black_scholes),
    ("monte_carlo", monte_carlo),
    ("block_scan", block_scan),
    ("path_tracer", path_tracer),
];

fn saxpy(contest: &mut Contest) -> Result<Outcome> {
    let n = 1 << 28;
    let (x, y) = (contest.random(n)?, contest.random(n)?);
    let args: Args = &[&x.address(), &y.address(), &n];
    contest.run(Shape::new([n / 256, 1], [256, 1]), args, y, |y, on, grid| twins::saxpy(&x.ours, y).launch(on, grid))
}

fn reduce(contest: &mut Contest) -> Result<Outcome> {
    let n = 1 << 28;
    let (x, sum) = (contest.random(n)?, contest.random(1)?);
    let args: Args = &[&x.address(), &sum.address(), &n];
    contest
        .run(Shape::new([1056, 1], [256, 1]), args, sum, |sum, on, grid| twins::reduce(&x.ours, sum).launch(on, grid))
}

fn transpose(contest: &mut Contest) -> Result<Outcome> {
    let n = 16384;
    let (a, b) = (contest.random(n * n)?, contest.random(n * n)?);
    let shape = Shape::new([n / 32, n / 32], [32, 8]);
    let args: Args = &[&a.address(), &b.address(), &n];
    contest.run(shape, args, b, |b, on, grid| twins::transpose(&a.ours, b, n).launch(on, grid))
}

fn stencil(contest: &mut Contest) -> Result<Outcome> {
    let n = 16384;
    let (a, b) = (contest.random(n * n)?, contest.random(n * n)?);
    let shape = Shape::new([n / 32, n / 8], [32, 8]);
    let args: Args = &[&a.address(), &b.address(), &n];
    contest.run(shape, args, b, |b, on, grid| twins::stencil(&a.ours, b, n).launch(on, grid))
}

fn nbody(contest: &mut Contest) -> Result<Outcome> {
    let n = 528 * 256;
    let (bodies, out) = (contest.random(n)?, contest.random(n)?);
    let shape = Shape::new([n / 256, 1], [256, 1]);
    let args: Args = &[&bodies.address(), &out.address(), &n];
    contest.run(shape, args, out, |out, on, grid| twins::nbody(&bodies.ours, out).launch(on, grid))
}

fn matmul_naive(contest: &mut Contest) -> Result<Outcome> {
    let n = 2048;
    let (a, b, c) = (contest.random(n * n)?, contest.random(n * n)?, contest.random(n * n)?);
    let shape = Shape::new([n / 32, n / 8], [32, 8]);
    let args: Args = &[&a.address(), &b.address(), &c.address(), &n];
    contest.run(shape, args, c, |c, on, grid| twins::matmul_naive(&a.ours, &b.ours, c, n).launch(on, grid))
}

fn sgemm(contest: &mut Contest) -> Result<Outcome> {
    let n = 4096;
    let (a, b, c) = (contest.random(n * n)?, contest.random(n * n)?, contest.random(n * n)?);
    let shape = Shape::new([n / 128, n / 128], [256, 1]);
    let args: Args = &[&a.address(), &b.address(), &c.address(), &n];
    contest.run(shape, args, c, |c, on, grid| twins::sgemm(&a.ours, &b.ours, c, n).launch(on, grid))
}

fn softmax(contest: &mut Contest) -> Result<Outcome> {
    let (rows, cols) = (1 << 18, 1024);
    let (a, b) = (contest.random(rows * cols)?, contest.random(rows * cols)?);
    let shape = Shape::new([rows / 8, 1], [256, 1]);
    let args: Args = &[&a.address(), &b.address(), &cols];
    contest.run(shape, args, b, |b, on, grid| twins::softmax(&a.ours, b, cols).launch(on, grid))
}

fn histogram(contest: &mut Contest) -> Result<Outcome> {
    let n = 1 << 28;
    let (words, totals) = (contest.random(n)?, contest.random(256)?);
    let shape = Shape::new([1056, 1], [256, 1]);
    let args: Args = &[&words.address(), &totals.address(), &n];
    contest.agreement = Agreement::Exactly;
    contest.run(shape, args, totals, |totals, on, grid| twins::histogram(&words.ours, totals).launch(on, grid))
}

fn black_scholes(contest: &mut Contest) -> Result<Outcome> {
    let (n, rate, volatility) = (1 << 26, 0.02f32, 0.3f32);
    let (spots, strikes) = (contest.random_in(5.0..50.0, n)?, contest.random_in(5.0..50.0, n)?);
    let (terms, prices) = (contest.random_in(0.25..10.0, n)?, contest.random(2 * n)?);
    let args: Args =
        &[&spots.address(), &strikes.address(), &terms.address(), &prices.address(), &n, &rate, &volatility];
    contest.run(Shape::new([n / 256, 1], [256, 1]), args, prices, |prices, on, grid| {
        twins::black_scholes(&spots.ours, &strikes.ours, &terms.ours, prices, rate, volatility).launch(on, grid)
    })
}

fn monte_carlo(contest: &mut Contest) -> Result<Outcome> {
    let (seed, paths, drift, spread) = (contest.rng.u64(..), 1024, -0.025f32, 0.3f32);
    let total = contest.random(1)?;
    let args: Args = &[&total.address(), &seed, &paths, &drift, &spread];
    contest.run(Shape::new([4224, 1], [256, 1]), args, total, |total, on, grid| {
        twins::monte_carlo(total, seed, paths, drift, spread).launch(on, grid)
    })
}

fn block_scan(contest: &mut Contest) -> Result<Outcome> {
    let n = 1 << 28;
    let (a, b) = (contest.random(n)?, contest.random(n)?);
    let args: Args = &[&a.address(), &b.address()];
    contest.agreement = Agreement::Exactly;
    contest
        .run(Shape::new([n / 256, 1], [256, 1]), args, b, |b, on, grid| twins::block_scan(&a.ours, b).launch(on, grid))
}

fn path_tracer(contest: &mut Contest) -> Result<Outcome> {
    let (shot, spheres) = (scene::shot(1920, 16), contest.upload(&scene::spheres())?);
    let picture = contest.random(shot.width * shot.height)?;
    let shape = Shape::new([shot.width / 16, shot.height / 8], [16, 8]);
    let args: Args = &[&shot, &spheres.address(), &spheres.ours.len(), &picture.address()];
    contest.agreement = Agreement::OnAverage;
    contest.run(shape, args, picture, |out, on, grid| tracer::path_tracer(shot, &spheres.ours, out).launch(on, grid))
}

impl Sample for Vec3 {
    fn random(rng: &mut Rng) -> Self {
        Self::new(f32::random(rng), f32::random(rng), f32::random(rng))
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        [self.x, self.y, self.z].into_iter().map(f64::from)
    }
}

impl Sample for Float4 {
    fn random(rng: &mut Rng) -> Self {
        let [x, y, z, w] = std::array::from_fn(|_| f32::random(rng));
        Self { x, y, z, w }
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        [self.x, self.y, self.z, self.w].into_iter().map(f64::from)
    }
}
