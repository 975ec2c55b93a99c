//! Why a kernel could not be compiled for a GPU.

use std::{io, path::PathBuf};

use crate::ir::Sm;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    /// LLVM has failed, with this message. No program should cause that.
    #[error("LLVM could not compile this kernel, which is a bug in #[kernel]; please report it: {0}")]
    Llvm(String),
    #[error(
        "AMD code is linked by `{linker}`, which failed: {cause}; a toolchain from rustup has that linker, and any \
         other needs `ld.lld` on the PATH"
    )]
    Linker { linker: &'static str, cause: io::Error },
    /// libNVVM is missing, or has refused the module.
    #[error("this kernel is compiled with libNVVM: {0}")]
    Libnvvm(#[from] kernel_tools::Error),
    #[error("{} cannot compile for {architecture}; name one of {supported}, or set CUDA_HOME to another toolkit", path.display())]
    Unsupported { path: PathBuf, architecture: Sm, supported: String },
}

impl Error {
    pub(super) fn llvm(message: impl ToString) -> Self {
        Self::Llvm(message.to_string())
    }
}
