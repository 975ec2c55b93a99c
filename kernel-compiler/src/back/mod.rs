//! The back ends.

pub mod llvm;
