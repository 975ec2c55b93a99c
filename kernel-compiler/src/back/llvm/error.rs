//! Why a kernel could not be compiled for a GPU.

use std::{fmt, io, path::PathBuf};

#[derive(Debug)]
pub(super) enum Error {
    CannotDump {
        file: PathBuf,
        variable: &'static str,
        cause: io::Error,
    },
    /// LLVM's own words. No program should cause this.
    Llvm(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::CannotDump { file, variable, cause } => {
                write!(f, "cannot write {}: {cause}; unset {variable}, or set it to a writable folder", file.display())
            }
            Error::Llvm(message) => {
                write!(
                    f,
                    "LLVM could not compile this kernel, which is a bug in #[kernel]; please report it: {message}"
                )
            }
        }
    }
}
