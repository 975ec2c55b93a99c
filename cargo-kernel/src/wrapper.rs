//! The `RUSTC_WRAPPER` mode of this program, which gives each run of rustc an empty folder for its reports.
//!
//! The folder lies beside the crate's `.rmeta` file, so the two are always of the same build. A crate that cargo finds
//! fresh keeps its reports, and one that it builds again loses those of the kernels that it no longer has.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};
use kernel_tools::report::FOLDER_VARIABLE;

const MARKER: &str = "CARGO_KERNEL_IS_WRAPPER";

/// Makes this program the wrapper of `cargo`, in place of the user's own. A cache such as sccache would skip the
/// macros, and their reports with them.
pub(crate) fn install(cargo: &mut Command) -> Result<()> {
    cargo.env("RUSTC_WRAPPER", env::current_exe().context("cannot find this program's own path")?).env(MARKER, "1");
    Ok(())
}

pub(crate) fn is_called() -> bool {
    env::var_os(MARKER).is_some()
}

pub(crate) fn reports_beside(rmeta: &Path) -> PathBuf {
    rmeta.with_extension("kernels")
}

pub(crate) fn run() -> Result<ExitCode> {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let (program, args) = args.split_first().context("cargo named no compiler")?;
    let mut rustc = Command::new(program);
    rustc.args(args).env_remove(FOLDER_VARIABLE);
    if let Some(folder) = rmeta(&expanded(args)?).as_deref().map(reports_beside) {
        if folder.exists() {
            fs::remove_dir_all(&folder).with_context(|| format!("cannot empty {}", folder.display()))?;
        }
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        rustc.env(FOLDER_VARIABLE, folder);
    }
    let status = rustc.status().with_context(|| format!("cannot run {}", program.display()))?;
    let code = status.code().with_context(|| format!("{} was ended by a {status}", program.display()))?;
    Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from))
}

/// Expands each `@FILE` in the arguments. Cargo passes one in place of a command line that is too long.
fn expanded(args: &[OsString]) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for arg in args {
        match arg.to_str().and_then(|arg| arg.strip_prefix('@')) {
            Some(file) => expanded.extend(fs::read_to_string(file)?.lines().map(OsString::from)),
            None => expanded.push(arg.clone()),
        }
    }
    Ok(expanded)
}

/// Returns the `.rmeta` file that this run of rustc writes, or `None` if rustc is only asked a question.
fn rmeta(args: &[OsString]) -> Option<PathBuf> {
    let after = |name: &str| args.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1].as_os_str());
    let suffix = args.iter().find_map(|arg| arg.to_str()?.strip_prefix("extra-filename="))?;
    let name = after("--crate-name").and_then(OsStr::to_str)?;
    Some(Path::new(after("--out-dir")?).join(format!("lib{name}{suffix}.rmeta")))
}
