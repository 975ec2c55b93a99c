//! Has NVIDIA's tools check PTX, where they are installed.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    process::Command,
    thread,
};

use kernel_compiler::{back::llvm::Ptx, ir::Sm};
use tempfile::TempDir;

/// Panics if `ptxas` refuses the module or warns about it. The folder has a file `cubin`.
#[track_caller]
pub(crate) fn assemble(ptx: &Ptx) -> Option<TempDir> {
    // The oldest that CUDA 13 compiles for.
    let architecture = format!("--gpu-name={}", ptx.architecture.max(Sm::named("sm_75").unwrap()));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ptx"), &ptx.text).unwrap();
    run("ptxas", &[&architecture, "--warning-as-error", "--output-file=cubin", "ptx"], &folder, ptx).map(|_| folder)
}

#[track_caller]
pub(crate) fn sass(ptx: &Ptx) -> Option<String> {
    run("nvdisasm", &["--print-code", "cubin"], &assemble(ptx)?, ptx)
}

#[track_caller]
#[expect(clippy::explicit_write, reason = "the test harness would hide an `eprintln!`")]
fn run(tool: &str, args: &[&str], folder: &TempDir, ptx: &Ptx) -> Option<String> {
    let output = match Command::new(tool).args(args).current_dir(folder).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let test = thread::current().name().unwrap_or_default().to_owned();
            writeln!(io::stderr(), "{test}: skipped a check, since {tool} is not on PATH").unwrap();
            return None;
        }
        output => output.unwrap(),
    };
    assert!(output.status.success(), "{}\n{}", ptx.text, String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap())
}
