//! Times each math function against CUDA's, in a loop that touches no memory. It needs an NVIDIA GPU, and nvcc on `PATH`.
//!
//! `cargo bench --bench versus_libdevice` runs them all. Name some to run only those.

#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../versus_nvcc/agreement.rs"]
mod agreement;
#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../versus_nvcc/baseline.rs"]
mod baseline;
mod cases;
#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../versus_nvcc/clock.rs"]
mod clock;
#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../versus_nvcc/contest.rs"]
mod contest;
#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../versus_nvcc/data.rs"]
mod data;
#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../versus_nvcc/params.rs"]
mod params;
#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../versus_nvcc/threads.rs"]
mod threads;

use std::{any::type_name, env, error::Error};

use cudarc::driver::CudaContext;
use kernel_runtime::{Device, Float};

use self::{
    baseline::Baseline,
    cases::Case,
    clock::Times,
    contest::{Contest, Plan, Rival, Work},
    data::Sample,
    params::{Argument, params},
    threads::{Target, Threads},
};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const BLOCKS: usize = 1056;
const THREADS: usize = 256;
const ROUNDS: u32 = 1024;

/// The change to the arguments in each iteration. It keeps the call in the loop, and the arguments near their range.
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
    let (device, context) = (Device::cuda(0)?, CudaContext::new(0)?);
    let baseline =
        Baseline::load(&context, &Baseline::compile(include_str!("libdevice.cu"), context.compute_capability()?)?)?;
    println!("{device}\nfunction    f32: CUDA, ms  ours, ms  ratio    f64: CUDA, ms  ours, ms  ratio");
    let columns =
        |times: Times| format!("{:>17.3}{:>10.3}{:>7.3}", times.theirs * 1e3, times.ours * 1e3, times.ratio());
    for (single, double) in singles.iter().zip(&doubles).filter(|(case, _)| is_chosen(case.name)) {
        let times = [time(&device, &baseline, single)?, time(&device, &baseline, double)?];
        println!("{:<8}{}", single.name, times.map(columns).concat());
    }
    Ok(())
}

/// Times one function. Each thread has arguments of its own, so a warp takes every branch that the range reaches.
fn time<T: Float + Sample + Argument>(device: &Device, baseline: &Baseline, case: &Case<T>) -> Result<Times> {
    let name = &format!("{}_{}", case.name, type_name::<T>());
    let mut contest = Contest::new(device, name, Rival::Twin(baseline));
    let mut argument = || T::from_f64(case.range.start + contest.rng.f64() * (case.range.end - case.range.start));
    let starts: Vec<[T; 2]> = (0..BLOCKS * THREADS).map(|_| [argument(), argument()]).collect();
    let (starts, sums, step) = (contest.upload(&starts)?, contest.random(starts.len())?, T::from_f32(STEP));
    let (threads, work) = (Threads::fixed([BLOCKS, 1], [THREADS, 1]), Work { bytes: 0, flops: 0 });
    let plan = Plan { size: String::new(), threads, params: params![starts, sums, step, ROUNDS], work };
    let launch = |sums: &mut _, to: Target| to.launch((case.launch)(&starts.ours, sums, step, ROUNDS));
    let outcome = contest.run(plan, sums, launch, |_| unreachable!("it has a twin"));
    Ok(outcome.map_err(|error| format!("`{name}`: {error}"))?.timings.expect("a contest with a twin is timed").settled)
}
