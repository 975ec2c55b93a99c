//! What the compiler tells the runtime's cost model and its tuner about a kernel.

use serde::{Deserialize, Serialize};

use crate::ParamSlot;

/// A rough count of what one of a kernel's threads does. An error in it can cost speed, but not correctness.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Workload {
    pub instructions: f32,
    /// The loads from buffers.
    pub loads: f32,
    /// The bytes that the thread must move to or from memory, if neighbouring accesses to one buffer share theirs.
    pub bytes: f32,
    /// The cache lines that the thread's warp touches, summed over its accesses. A stride raises it.
    pub lines: f32,
    /// Whether an access leaves gaps between neighbouring threads, whose lines must then stay in the cache.
    pub is_strided: bool,
    pub has_barrier: bool,
    /// Whether a loop's trip count was unknown, so that the counts rest on a guess.
    pub is_guess: bool,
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
