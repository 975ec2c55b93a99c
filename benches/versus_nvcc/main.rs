//! Times safe Rust kernels against the same kernels in CUDA C++. It needs an NVIDIA GPU, and nvcc on `PATH`.
//!
//! `cargo bench --bench versus_nvcc` runs them all. After `--`, name some families, kernels or overheads to run only those.
//! `--docs FOLDER` writes the table and the chart there, and `--python` also times PyTorch, Triton and Numba.
//! `--candidates` lists the times that the runtime measured for each variant and block.
//! `--libnvvm FILE` adds a column to that table, from the one that a build with `KERNEL_COMPILER=libnvvm` wrote.

mod agreement;
mod baseline;
mod ceilings;
mod clock;
mod contest;
mod data;
pub(crate) mod families;
mod overheads;
mod params;
mod python;
mod report;
#[cfg(test)]
mod tests;
mod threads;

use std::{
    env,
    error::Error,
    fs,
    panic::{self, AssertUnwindSafe},
    path::PathBuf,
    process::ExitCode,
    time::Instant,
};

use cudarc::driver::CudaContext;
use kernel_runtime::Device;
use rayon::prelude::*;

use self::{
    baseline::Baseline,
    ceilings::Ceilings,
    clock::{Clock, Times},
    contest::{Contest, Rival, Timings},
    families::{FAMILIES, Family},
    overheads::{OVERHEADS, Overhead},
    report::Row,
};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> ExitCode {
    match Options::parse(env::args().skip(1)).and_then(|options| run(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

#[derive(Default)]
struct Options {
    names: Vec<String>,
    docs: Option<PathBuf>,
    python: bool,
    candidates: bool,
    /// The text of the table from a build with libNVVM.
    libnvvm: Option<String>,
}

impl Options {
    fn parse(args: impl Iterator<Item = String>) -> Result<Self> {
        let kernels = FAMILIES.iter().flat_map(|family| family.cases).map(|case| case.name);
        let known: Vec<&str> = FAMILIES
            .iter()
            .map(Family::name)
            .chain(kernels)
            .chain(OVERHEADS.iter().map(|overhead| overhead.name))
            .collect();
        // Cargo adds `--bench`.
        let (mut options, mut args) = (Self::default(), args.filter(|arg| arg != "--bench"));
        while let Some(arg) = args.next() {
            match arg.as_str() {
                "--docs" => options.docs = Some(args.next().ok_or("`--docs` needs a folder")?.into()),
                "--libnvvm" => {
                    let file = args.next().ok_or("`--libnvvm` needs a file")?;
                    options.libnvvm =
                        Some(fs::read_to_string(&file).map_err(|error| format!("cannot read {file}: {error}"))?);
                }
                "--candidates" => options.candidates = true,
                "--python" => options.python = true,
                name if known.contains(&name) => options.names.push(arg),
                _ => {
                    let known = known.join(", ");
                    return Err(format!(
                        "`{arg}` is not `--docs FOLDER`, `--libnvvm FILE`, `--python`, `--candidates` or one of {known}"
                    )
                    .into());
                }
            }
        }
        Ok(options)
    }

    fn has(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|chosen| chosen == name)
    }
}

fn run(options: &Options) -> Result<()> {
    if !Device::best()?.is_gpu() {
        println!("skipped versus_nvcc: it needs an NVIDIA GPU");
        return Ok(());
    }
    if let Some(folder) = &options.docs {
        fs::create_dir_all(folder).map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
    }
    let (start, device, context) = (Instant::now(), Device::cuda(0)?, CudaContext::new(0)?);
    let capability = context.compute_capability()?;
    let cubins: Vec<_> = FAMILIES.par_iter().map(|family| Baseline::compile(&family.source(), capability)).collect();
    let baselines = cubins.into_iter().map(|cubin| Baseline::load(&context, &cubin?)).collect();
    let mut session = Session { clock: Clock { device: &device, context: &context }, baselines, failed: Vec::new() };

    let ceilings = Ceilings::measure(session.clock)?;
    let machine = format!("{device}, where {ceilings}");
    println!("{machine}");
    let rows = session.kernels(options, ceilings);
    if let Some(folder) = &options.docs {
        report::write(folder, &machine, &rows, options.libnvvm.as_deref())?;
    }
    let mut times = session.overheads(options);
    println!("this took {:.1} s", start.elapsed().as_secs_f64());

    if options.python {
        times.extend(rows.iter().map(|row| (row.case.name, row.times)));
        let table = python::table(&times)?;
        print!("{table}");
        options.docs.as_ref().map(|folder| fs::write(folder.join("versus_python.md"), table)).transpose()?;
    }
    if session.failed.is_empty() { Ok(()) } else { Err(format!("these failed: {}", session.failed.join(", ")).into()) }
}

struct Session<'a> {
    clock: Clock<'a>,
    /// The compiled twins, in the order of [`FAMILIES`].
    baselines: Vec<Result<Baseline>>,
    failed: Vec<&'static str>,
}

impl Session<'_> {
    fn kernels(&mut self, options: &Options, ceilings: Ceilings) -> Vec<Row> {
        let cases = FAMILIES.iter().flat_map(|family| family.cases.iter().map(move |case| (family, case)));
        let mut rows = Vec::new();
        for (number, (family, case)) in
            cases.filter(|(family, case)| options.has(family.name()) || options.has(case.name)).enumerate()
        {
            if number == 0 {
                println!("{}", report::HEADING);
            }
            let row = self.attempt(family, case.name, |contest, _| {
                let outcome = (case.run)(contest)?;
                let Timings { first, settled } = outcome.timings.expect("a contest with a twin is timed");
                Ok(Row { case, first, times: settled, floor: ceilings.floor(outcome.work), outcome })
            });
            let Some(row) = row else { continue };
            println!("{}", row.line());
            if options.candidates {
                print!("{}", row.candidates());
            }
            rows.push(row);
        }
        if rows.len() > 1 {
            let means = report::geometric_means(&rows);
            println!("{:<34}{:>7.3}{:>7.3}", format!("geometric mean of {}", rows.len()), means[0], means[1]);
        }
        rows
    }

    fn overheads(&mut self, options: &Options) -> Vec<(&'static str, Times)> {
        let mut all = Vec::new();
        let chosen = OVERHEADS.iter().filter(|overhead| options.has(overhead.name));
        for (number, &Overhead { name, against, family, measure }) in chosen.enumerate() {
            if number == 0 {
                println!("overhead          bare, µs  ours, µs  ratio  against");
            }
            let clock = self.clock;
            if let Some(times) = self.attempt(family, name, |contest, baseline| measure(contest, baseline, clock)) {
                let (theirs, ours, ratio) = (times.theirs * 1e6, times.ours * 1e6, times.ratio());
                println!("{name:<16}{theirs:>10.2}{ours:>10.2}{ratio:>7.3}  {against}");
                all.push((name, times));
            }
        }
        all
    }

    /// Runs one case. A failure is printed and noted, and the run goes on.
    fn attempt<T>(
        &mut self,
        family: &Family,
        name: &'static str,
        measure: impl FnOnce(&mut Contest, &Baseline) -> Result<T>,
    ) -> Option<T> {
        let (device, number) = (self.clock.device, FAMILIES.iter().position(|other| other.name() == family.name())?);
        let result = panic::catch_unwind(AssertUnwindSafe(|| {
            let baseline = self.baselines[number].as_ref().map_err(ToString::to_string)?;
            measure(&mut Contest::new(device, name, Rival::Twin(baseline)), baseline)
        }));
        let report = |error: &_| {
            println!("{name:<16} failed: {error}");
            self.failed.push(name);
            // Or the next case would receive this one's panic.
            let _ = device.synchronize();
        };
        result.unwrap_or_else(|_| Err("it panicked".into())).inspect_err(report).ok()
    }
}
