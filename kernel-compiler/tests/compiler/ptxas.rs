//! Has NVIDIA's assembler check PTX, where it is installed.

use std::{
    io::{self, ErrorKind, Write},
    process::{Command, Stdio},
    thread,
};

use kernel_compiler::{back::llvm::Ptx, ir::Sm};

/// For its own architecture, or for sm_75, the oldest that CUDA 13 compiles for.
#[track_caller]
pub(crate) fn assemble(ptx: &Ptx) {
    assemble_for(ptx, ptx.architecture.max(Sm::named("sm_75").unwrap()));
}

/// Panics if `ptxas` refuses the module or warns about it.
#[track_caller]
#[expect(clippy::explicit_write, reason = "the test harness would hide an `eprintln!`")]
pub(crate) fn assemble_for(ptx: &Ptx, architecture: Sm) {
    let mut command = Command::new("ptxas");
    command.args([&format!("--gpu-name={architecture}"), "--warning-as-error", "--output-file=/dev/null", "-"]);
    let mut child = match command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let test = thread::current().name().unwrap_or_default().to_owned();
            return writeln!(io::stderr(), "{test}: skipped assembling, since ptxas is not on PATH").unwrap();
        }
        child => child.unwrap(),
    };
    child.stdin.take().unwrap().write_all(ptx.text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}\n{}", ptx.text, String::from_utf8_lossy(&output.stderr));
}
