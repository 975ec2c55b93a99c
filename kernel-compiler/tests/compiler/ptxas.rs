//! Has NVIDIA's tools check PTX, where they are installed.

use std::{
    io::{self, Write},
    thread,
};

use kernel_abi::artifact::Ptx;
use kernel_tools::{
    Error,
    sass::{self, Assembly, Style},
};

/// Panics if `ptxas` refuses the module or warns about it.
#[track_caller]
pub(crate) fn assemble(ptx: &Ptx) -> Option<Assembly> {
    let assembly = unless_missing(sass::assemble(&ptx.text, None), ptx)?;
    assert!(assembly.warnings.is_empty(), "{}\n{:#?}", ptx.text, assembly.warnings);
    Some(assembly)
}

#[track_caller]
pub(crate) fn sass(ptx: &Ptx) -> Option<String> {
    unless_missing(sass::listing(&assemble(ptx)?.cubin, Style::Raw), ptx)
}

#[track_caller]
#[expect(clippy::explicit_write, reason = "the test harness would hide an `eprintln!`")]
fn unless_missing<T>(result: Result<T, Error>, ptx: &Ptx) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(error @ Error::Missing(_)) => {
            let test = thread::current().name().unwrap_or_default().to_owned();
            writeln!(io::stderr(), "{test}: skipped a check, since {error}").unwrap();
            None
        }
        Err(error) => panic!("{}\n{error}", ptx.text),
    }
}
