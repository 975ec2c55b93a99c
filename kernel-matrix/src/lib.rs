//! Tensor cores and asynchronous copies, for `#[kernel]` functions. `docs/tensor-cores.md` is their manual.

mod half;

pub use crate::half::halves::{Half, pack};
