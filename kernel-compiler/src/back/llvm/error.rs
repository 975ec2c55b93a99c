//! Why a kernel could not be compiled for a GPU.

use std::{fmt, io, path::PathBuf};

#[derive(Debug)]
pub(super) enum Error {
    TooMuchSharedMemory {
        bytes: u64,
        limit: u64,
    },
    TooMuchLocalMemory {
        bytes: u64,
        limit: u64,
    },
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
            Error::TooMuchSharedMemory { bytes, limit } => write!(
                f,
                "this kernel uses {bytes} bytes of shared memory, but a block can have at most {limit}; \
                 use smaller types in its calls of `shared`"
            ),
            Error::TooMuchLocalMemory { bytes, limit } => write!(
                f,
                "this kernel's variables take {bytes} bytes, but a thread can have at most {limit}; \
                 keep large arrays in a buffer that you pass to it"
            ),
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
