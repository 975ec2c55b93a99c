//! Times `kernel-algorithms` against NVIDIA's libraries. It needs an NVIDIA GPU, and nvcc on `PATH`.
//!
//! `cargo bench -p versus-cub` runs every case. After `--`, give parts of names to run only some.

#[allow(dead_code, reason = "only its memory is needed here")]
#[path = "../versus_nvcc/baseline.rs"]
mod baseline;
#[allow(dead_code, reason = "only the GPU's clock is needed here")]
#[path = "../versus_nvcc/clock.rs"]
mod clock;
mod histogram;
mod library;
mod matrices;
mod pair;
#[allow(unused, reason = "`baseline` names it")]
#[path = "../versus_nvcc/params.rs"]
mod params;
mod primitives;
mod sort;
#[allow(unused, reason = "`baseline` names it")]
#[path = "../versus_nvcc/threads.rs"]
mod threads;

use std::{
    env,
    error::Error,
    panic::{self, AssertUnwindSafe},
    thread,
    time::Instant,
};

use cudarc::driver::CudaContext;
use kernel_runtime::Device;

use self::{
    clock::{Clock, Times},
    library::Library,
    pair::Pair,
};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const FAMILIES: &[Family] =
    &[primitives::REDUCE, primitives::SCAN, primitives::SELECT, sort::FAMILY, histogram::FAMILY, matrices::FAMILY];

/// The lengths that most cases are timed at.
const SIZES: &[usize] = &[1 << 16, 1 << 22, 1 << 28];

/// Cases whose rivals are in one `.cu` file.
struct Family {
    source: &'static str,
    /// Further arguments for nvcc, such as `-lcublas`.
    flags: &'static [&'static str],
    cases: &'static [Case],
}

struct Case {
    name: &'static str,
    sizes: &'static [usize],
    /// Times both sides at one size, and fails unless their results agree.
    run: fn(&Bench, &Library, usize) -> Result<Times>,
}

/// The clock and inputs that all cases share. The inputs are as long as the largest size, and a case takes their start.
struct Bench<'a> {
    device: &'a Device,
    clock: Clock<'a>,
    /// Random bits.
    words: Pair<u32>,
    /// Random floats, uniform in `0.0..1.0`.
    floats: Pair<f32>,
}

fn main() -> Result<()> {
    if !Device::best()?.is_gpu() {
        println!("skipped versus_cub: it needs an NVIDIA GPU");
        return Ok(());
    }
    // Cargo adds `--bench`.
    let names: Vec<_> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let is_chosen = |case: &&Case| names.is_empty() || names.iter().any(|name| case.name.contains(name));
    let families: Vec<_> = FAMILIES.iter().filter(|family| family.cases.iter().any(|case| is_chosen(&case))).collect();
    if families.is_empty() {
        return Err(format!("no case's name contains any of {names:?}; give no name to run them all").into());
    }
    let (start, device, context) = (Instant::now(), Device::cuda(0)?, CudaContext::new(0)?);
    let (capability, mut failed) = (context.compute_capability()?, 0);
    thread::scope(|scope| -> Result<()> {
        let compile = |&family| scope.spawn(move || Library::compile(family, capability));
        let compilers: Vec<_> = families.iter().map(compile).collect();
        let bench = Bench::new(Clock { device: &device, context: &context })?;
        // Small cases depend on the host's speed, so nvcc must have ended.
        let libraries: Vec<_> = compilers.into_iter().map(|it| it.join().expect("it does not panic")).collect();
        println!("{device}\n{:<24}{:>12}{:>12}{:>12}{:>8}", "case", "size", "theirs, µs", "ours, µs", "ratio");
        for (family, library) in families.iter().zip(&libraries) {
            for case in family.cases.iter().filter(is_chosen) {
                failed += case.sizes.iter().filter(|&&size| !bench.report(case, library, size)).count();
            }
        }
        Ok(())
    })?;
    println!("this took {:.1} s", start.elapsed().as_secs_f64());
    if failed == 0 { Ok(()) } else { Err(format!("{failed} rows failed").into()) }
}

impl<'a> Bench<'a> {
    fn new(clock: Clock<'a>) -> Result<Self> {
        let (device, mut rng) = (clock.device, fastrand::Rng::with_seed(1));
        let words: Vec<_> = (0..SIZES[2]).map(|_| rng.u32(..)).collect();
        let floats: Vec<_> = words.iter().map(|word| (word >> 8) as f32 / (1 << 24) as f32).collect();
        Ok(Self { device, clock, words: Pair::upload(device, &words)?, floats: Pair::upload(device, &floats)? })
    }

    /// Prints a row, and tells whether the case passed.
    fn report(&self, case: &Case, library: &Result<Library>, size: usize) -> bool {
        let run = || (case.run)(self, library.as_ref().map_err(ToString::to_string)?, size);
        let result = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err("it panicked".into()));
        print!("{:<24}{size:>12}", case.name);
        match &result {
            Ok(times) => println!("{:>12.2}{:>12.2}{:>8.3}", times.theirs * 1e6, times.ours * 1e6, times.ratio()),
            Err(error) => {
                println!("  failed: {error}");
                // Or the next case would receive this one's panic.
                let _ = self.device.synchronize();
            }
        }
        result.is_ok()
    }

    fn race(
        &self,
        mut ours: impl FnMut() -> kernel_algorithms::Result<()>,
        mut theirs: impl FnMut() -> Result<()>,
    ) -> Result<Times> {
        self.clock.race_on_gpu(&mut || Ok(ours()?), &mut theirs)
    }
}
