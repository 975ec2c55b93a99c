//! Times each math function against CUDA's, in a loop that touches no memory. It needs an NVIDIA GPU, and nvcc on `PATH`.
//!
//! `cargo bench --bench versus_libdevice` runs them all. Name some to run only those.

#[path = "../versus_nvcc/baseline.rs"]
mod baseline;
mod cases;
#[expect(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../versus_nvcc/contest.rs"]
mod contest;
#[expect(dead_code, reason = "the same")]
#[path = "../versus_nvcc/data.rs"]
mod data;

use std::{any::type_name, env, error::Error};

use fastrand::Rng;
use kernel_runtime::{Device, Float};

use self::{
    baseline::{Args, Baseline, Shape},
    cases::Case,
    contest::{Contest, Times},
    data::{Agreement, Sample},
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const BLOCKS: usize = 1056;
const THREADS: usize = 256;
const ROUNDS: u32 = 1024;

/// It keeps the call in the loop, and the arguments near their range.
const STEP: f32 = 4e-6;

fn main() -> Result<()> {
    // Cargo adds `--bench`.
    let names: Vec<String> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let (singles, doubles) = (cases::all::<f32>(), cases::all::<f64>());
    if let Some(name) = names.iter().find(|name| singles.iter().all(|case| case.name != *name)) {
        let known: Vec<&str> = singles.iter().map(|case| case.name).collect();
        return Err(format!("there is no function `{name}`; choose from {}", known.join(", ")).into());
    }
    let is_chosen = |name: &str| names.is_empty() || names.iter().any(|chosen| chosen == name);

    if !Device::best()?.is_gpu() {
        println!("skipped versus_libdevice: it needs an NVIDIA GPU");
        return Ok(());
    }
    let (device, baseline) = (Device::cuda(0)?, Baseline::compile(0, include_str!("libdevice.cu"))?);
    println!("{device}\nfunction    f32: CUDA, ms  ours, ms  ratio    f64: CUDA, ms  ours, ms  ratio");
    let columns =
        |times: Times| format!("{:>17.3}{:>10.3}{:>7.3}", times.theirs * 1e3, times.ours * 1e3, times.ratio());
    for (single, double) in singles.iter().zip(&doubles).filter(|(case, _)| is_chosen(case.name)) {
        let times = [time(&device, &baseline, single)?, time(&device, &baseline, double)?];
        println!("{:<8}{}", single.name, times.map(columns).concat());
    }
    Ok(())
}

/// Each thread has arguments of its own, so a warp takes every branch that the range reaches.
fn time<T: Float + Sample>(device: &Device, baseline: &Baseline, case: &Case<T>) -> Result<Times> {
    let name = &format!("{}_{}", case.name, type_name::<T>());
    let mut contest = Contest { device, baseline, name, rng: Rng::with_seed(0), agreement: Agreement::Everywhere };
    let mut argument = || T::from_f64(case.range.start + contest.rng.f64() * (case.range.end - case.range.start));
    let starts: Vec<[T; 2]> = (0..BLOCKS * THREADS).map(|_| [argument(), argument()]).collect();
    let (starts, sums, step) = (contest.upload(&starts)?, contest.random(starts.len())?, T::from_f32(STEP));
    let args: Args = &[&starts.address(), &sums.address(), &step, &ROUNDS];
    let launch = |sums: &mut _, on: &_, grid| (case.launch)(&starts.ours, sums, step, ROUNDS, on, grid);
    Ok(contest.run(Shape::new([BLOCKS, 1], [THREADS, 1]), args, sums, launch)?.times)
}

impl Sample for f64 {
    fn random(rng: &mut Rng) -> Self {
        f32::random(rng).into()
    }

    fn numbers(self) -> impl Iterator<Item = f64> {
        std::iter::once(self)
    }
}
