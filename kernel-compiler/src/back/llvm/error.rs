//! Why a kernel could not be compiled for a GPU.

/// LLVM's own words. No program should cause this.
#[derive(Debug, thiserror::Error)]
#[error("LLVM could not compile this kernel, which is a bug in #[kernel]; please report it: {0}")]
pub(super) struct Error(pub(super) String);
