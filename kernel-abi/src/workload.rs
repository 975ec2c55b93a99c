//! What the compiler tells the runtime's tuner about a kernel as a whole.

use serde::{Deserialize, Serialize};

use crate::ParamSlot;

/// The facts that hold for all of a kernel's variants. An error in them can cost speed, but not correctness.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Workload {
    pub has_barrier: bool,
    pub has_loop: bool,
    /// The integer parameters that decide how often a loop repeats.
    pub sizes: Vec<ParamSlot>,
}

/// How much a kernel can tell of the way in which its threads form blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grouping {
    /// The kernel can tell its block's shape, or fixes it.
    #[default]
    Blocks,
    /// The kernel can tell only which threads share a warp.
    Warps,
    /// The kernel can tell nothing.
    Hidden,
}
