//! Times safe Rust kernels against the same kernels in CUDA C++. It needs an NVIDIA GPU, and nvcc on `PATH`.
//!
//! `cargo bench --bench versus_nvcc` runs them all. Name some kernels or overheads to run only those.

mod baseline;
mod cases;
mod contest;
mod data;
mod overheads;
#[path = "../../examples/path_tracer/scene.rs"]
mod scene;
#[path = "../../examples/path_tracer/tracer.rs"]
mod tracer;
mod twins;

use std::{env, error::Error, process::ExitCode};

use fastrand::Rng;
use kernel_runtime::Device;

use self::{
    baseline::Baseline,
    cases::CASES,
    contest::{Contest, Outcome},
    data::Agreement,
    overheads::{OVERHEADS, Overhead},
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// In the binary, so that it can be copied to a machine without the sources.
const SOURCE: &str = concat!(include_str!("../baseline.cu"), include_str!("../path_tracer.cu"));

fn main() -> ExitCode {
    // Cargo adds `--bench`.
    let names: Vec<String> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    match run(&names) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(names: &[String]) -> Result<()> {
    let known: Vec<&str> = CASES.iter().map(|&(name, _)| name).chain(OVERHEADS.iter().map(|it| it.name)).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("there is no benchmark `{name}`; choose from {}", known.join(", ")).into());
    }
    let is_chosen = |name: &str| names.is_empty() || names.iter().any(|chosen| chosen == name);

    if !Device::best()?.is_gpu() {
        println!("skipped versus_nvcc: it needs an NVIDIA GPU");
        return Ok(());
    }
    let device = Device::cuda(0)?;
    let baseline = Baseline::compile(0, SOURCE)?;
    let contest = |name| Contest {
        device: &device,
        baseline: &baseline,
        name,
        rng: Rng::new(),
        agreement: Agreement::Everywhere,
    };
    println!("{device}");

    let mut ratios = Vec::new();
    for &(name, case) in CASES.iter().filter(|(name, _)| is_chosen(name)) {
        if ratios.is_empty() {
            println!("kernel          nvcc, ms  ours, ms  ratio  difference  checks left  variant");
        }
        let outcome = case(&mut contest(name))?;
        print_row(name, &outcome);
        ratios.push(outcome.times.ratio());
    }
    if ratios.len() > 1 {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("{:<34}{mean:>7.3}", "geometric mean");
    }

    for (row, Overhead { name, against, measure }) in OVERHEADS.iter().filter(|it| is_chosen(it.name)).enumerate() {
        if row == 0 {
            println!("overhead          bare, µs  ours, µs  ratio  against");
        }
        let times = measure(&mut contest(name))?;
        let (theirs, ours, ratio) = (times.theirs * 1e6, times.ours * 1e6, times.ratio());
        println!("{name:<16}{theirs:>10.2}{ours:>10.2}{ratio:>7.3}  {against}");
    }
    Ok(())
}

fn print_row(name: &str, Outcome { times, difference, checks_left, failed_condition }: &Outcome) {
    let variant = failed_condition.as_ref().map_or("proven".into(), |condition| format!("checked: {condition}"));
    let (theirs, ours, ratio) = (times.theirs * 1e3, times.ours * 1e3, times.ratio());
    println!("{name:<14}{theirs:>10.3}{ours:>10.3}{ratio:>7.3}{difference:>12.1e}{checks_left:>13}  {variant}");
}
