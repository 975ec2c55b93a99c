//! Tensor cores and asynchronous copies, for `#[kernel]` functions. `docs/tensor-cores.md` is their manual.

mod epilogue;
mod factor;
mod half;
pub mod hopper;
mod lanes;
mod operand;
mod pipeline;
mod sums;
mod tile;
mod window;

pub use crate::{
    epilogue::epilogues::{Epilogue, Gelu, Identity},
    factor::factors::{Factor, Left, Right},
    half::halves::{Half, pack},
    operand::operands::Operand,
    pipeline::stages::{Copier, pipeline},
    sums::accumulators::Sums,
    tile::tiles::Tile,
};

/// Runs the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../docs/tensor-cores.md")]
struct Manual;
