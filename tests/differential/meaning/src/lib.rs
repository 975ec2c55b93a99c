//! Checks on generated programs that a kernel has Rust's meaning or does not build. `docs/testing.md` says how to run
//! them.
//!
//! Each program is a whole crate, since it may fail to build. Its `main` launches a kernel, calls the kernel's twin on
//! the host, and compares their memory.

mod batch;
mod generate;
mod program;
mod reduce;
mod rustc;
mod verdict;

pub use self::{
    batch::Batch,
    generate::{parse_seeds, program},
    program::Program,
    reduce::reduce,
    rustc::Rustc,
    verdict::{Fault, Tally, Verdict},
};
