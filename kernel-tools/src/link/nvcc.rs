//! Compiling CUDA C++ to something that can be linked.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use super::{Kind, Math, plain_stem};
use crate::{Arch, Error, Program, Result, process, sass::folder_with};

/// The environment variables from which `nvcc` takes further options.
pub const NVCC_VARIABLES: [&str; 3] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"];

/// A compiled source.
pub struct Unit {
    /// The compiled code, in the format that was asked for.
    pub bytes: Vec<u8>,
    /// The source and all that it includes, but for the system's and the toolkit's headers.
    pub sources: Vec<PathBuf>,
}

/// Compiles the file at this absolute path to LTO-IR if that is `kind`, and otherwise to PTX. If `nvcc` has dropped
/// `arch`, it takes its oldest.
///
/// # Errors
/// If `nvcc` is missing or refuses the source.
pub fn compile(source: &str, kind: Kind, arch: Arch, math: Math) -> Result<Unit> {
    let nvcc = Program::Nvcc.find()?;
    let listed = process::ask(Command::new(&nvcc).arg("--list-gpu-code"), process::PATIENCE)?.stdout;
    let arch = listed.lines().filter_map(|name| name.parse().ok()).min().map_or(arch, |oldest| arch.max(oldest));
    // `nvcc` hands its arguments to a shell, which would expand a `$` in the path.
    let outer = format!("unit_{}.cu", plain_stem(source));
    let folder = folder_with(&outer, format!("#include \"{source}\"\n").as_bytes())?;

    let (mut command, Math { fma, ftz, prec_div, prec_sqrt }) = (Command::new(&nvcc), math);
    command.args(if kind == Kind::LtoIr { ["--ltoir", "--dlink-time-opt"] } else { ["--ptx", "--generate-line-info"] });
    command.args([format!("--fmad={fma}"), format!("--ftz={ftz}"), format!("--prec-div={prec_div}")]);
    command.args([format!("--prec-sqrt={prec_sqrt}"), format!("--gpu-architecture={arch}")]);
    command.args(["--relocatable-device-code=true", "-MMD", "-MF", "rule", "--output-file", "output", &outer]);
    process::run(command.current_dir(&folder))?;

    let read = |name| fs::read(folder.path().join(name)).map_err(Error::TemporaryFile);
    let toolkit = nvcc.with_file_name("..");
    let mut sources = prerequisites(&String::from_utf8_lossy(&read("rule")?));
    sources.retain(|path| path.is_absolute() && !path.starts_with(&toolkit) || path == Path::new(source));
    Ok(Unit { bytes: read("output")?, sources })
}

/// Reads the files that a Makefile rule depends on. `nvcc` writes one on each line after the first, and escapes only
/// spaces.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let lines = rule.lines().skip(1).map(|line| line.trim_start().trim_end_matches(" \\"));
    lines.map(|line| line.replace("\\ ", " ").into()).collect()
}
