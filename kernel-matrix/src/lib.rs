//! Tensor cores and asynchronous copies, for `#[kernel]` functions. `docs/tensor-cores.md` is their manual.

mod epilogue;
mod half;

pub use crate::{
    epilogue::epilogues::{Epilogue, Gelu, Identity},
    half::halves::{Half, pack},
};
