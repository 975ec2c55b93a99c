//! Running `ptxas`, and reading what it says that a kernel uses.

use std::{fs, path::Path, process::Command};

use super::folder_with;
use crate::{Arch, Error, Program, Result, process};

/// A module that `ptxas` has assembled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assembly {
    /// The ELF file, with line tables if the PTX has them.
    pub cubin: Vec<u8>,
    /// The architecture that the module was assembled for.
    pub arch: Arch,
    /// The resources of the module's kernel. If the module has several functions, each figure is the largest.
    pub resources: Resources,
    /// The warnings of `ptxas`, one for each line.
    pub warnings: Vec<String>,
    /// The whole output of the tools.
    pub log: String,
}

/// The resources that a kernel uses. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// The registers of each thread.
    pub registers: u32,
    /// The bytes that all the instructions that spill registers write.
    pub spill_stores: u32,
    /// The bytes that all the instructions that restore spilled registers read.
    pub spill_loads: u32,
    /// The local memory of each thread: spills, and arrays that are not in registers.
    pub stack: u32,
    /// The shared memory of each block, without what a launch adds.
    pub shared_memory: u32,
}

/// Assembles a module for `arch`, or else for the oldest architecture that this `ptxas` has and that can run it.
///
/// # Errors
/// If `ptxas` is missing, cannot make that architecture's code from this module, or refuses the module.
pub fn assemble(ptx: &str, arch: Option<Arch>) -> Result<Assembly> {
    assemble_as(Output::Loadable, ptx, arch)
}

/// The kind of cubin to make.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Output {
    Loadable,
    /// A cubin that a linker has yet to complete.
    Relocatable,
}

pub(crate) fn assemble_as(output: Output, ptx: &str, arch: Option<Arch>) -> Result<Assembly> {
    let ptxas = Program::Ptxas.find()?;
    let arch = choose(&ptxas, target(ptx), arch)?;
    let folder = folder_with("kernel.ptx", ptx.as_bytes())?;
    let mut command = Command::new(ptxas);
    command.args(["--verbose", "--generate-line-info", &format!("--gpu-name={arch}"), "--output-file=kernel.cubin"]);
    command.args((output == Output::Relocatable).then_some("--compile-only"));
    let log = process::run(command.arg("kernel.ptx").current_dir(&folder))?.stderr;
    let cubin = fs::read(folder.path().join("kernel.cubin")).map_err(Error::TemporaryFile)?;
    let is_warning = |line: &&str| line.split(':').next().is_some_and(|kind| kind.trim_end().ends_with("warning"));
    let warnings = log.lines().filter(is_warning).map(str::to_owned).collect();
    // A build embeds the log, and must give the same bytes every time.
    let log: String = log.split_inclusive('\n').filter(|line| !line.contains("Compile time")).collect();
    Ok(Assembly { cubin, arch, resources: resources(&log), warnings, log })
}

/// Reads a module's `.target`. A module without one is left for `ptxas` to refuse.
fn target(ptx: &str) -> Arch {
    let list = ptx.lines().find_map(|line| line.trim_start().strip_prefix(".target")).unwrap_or_default();
    list.split([' ', '\t', ',']).find_map(|word| word.parse().ok()).unwrap_or(Arch::sm(0))
}

fn choose(ptxas: &Path, target: Arch, wanted: Option<Arch>) -> Result<Arch> {
    // Only its help lists the architectures, each in quotes.
    let help = process::ask(Command::new(ptxas).arg("--help"), process::PATIENCE)?.stdout;
    let mut possible: Vec<Arch> = help.split('\'').filter_map(|word| word.parse().ok()).collect();
    possible.retain(|&arch| target.assembles_for(arch));
    possible.sort();
    possible.dedup();
    let chosen = possible.iter().copied().find(|&arch| wanted.is_none_or(|wanted| wanted == arch));
    chosen.ok_or(Error::CannotAssemble { target, wanted, possible })
}

/// The log has lists like `Used 15 registers, used 1 barriers, 1024 bytes smem`.
pub(crate) fn resources(log: &str) -> Resources {
    let most = |unit: &str| {
        let figure = |item: &str| item.strip_suffix(unit)?.split_whitespace().last()?.parse().ok();
        log.lines().flat_map(|line| line.split(',')).filter_map(figure).max().unwrap_or(0)
    };
    Resources {
        registers: most(" registers"),
        spill_stores: most(" bytes spill stores"),
        spill_loads: most(" bytes spill loads"),
        stack: most(" bytes stack frame").max(most(" bytes cumulative stack size")).max(most(" stack")),
        shared_memory: most(" bytes smem"),
    }
}
