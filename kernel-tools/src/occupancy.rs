//! The occupancy of a multiprocessor, on the GPUs of either vendor.

use std::fmt;

/// The most threads in a block.
pub(crate) const MAX_BLOCK: u32 = 1024;

/// The share of a multiprocessor that a kernel fills, with one size of block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// The blocks that a multiprocessor holds at once, which is zero if one does not fit.
    pub blocks: u32,
    /// The warps in all of those blocks.
    pub warps: u32,
    /// The most warps that a multiprocessor can hold.
    pub max_warps: u32,
    /// The resource that leaves no room for another block. If several do, this is the first in [`Limit`]'s order.
    pub limit: Limit,
}

impl Occupancy {
    /// Works out the occupancy for blocks of `warps` warps, from the number of blocks that each resource has room for.
    pub(crate) fn least(limits: &[(u32, Limit)], warps: u32, max_warps: u32) -> Self {
        let &(blocks, limit) = limits.iter().min().expect("there are some");
        Self { blocks, warps: blocks * warps, max_warps, limit }
    }

    /// The share of the warps that is used, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        f64::from(self.warps) / f64::from(self.max_warps)
    }
}

/// A resource that a multiprocessor runs out of. It displays as a noun.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    /// Places for warps.
    Warps,
    /// Places for blocks, so larger ones would fill it better.
    Blocks,
    /// Registers, which AMD calls VGPRs.
    Registers,
    /// AMD's SGPRs, which the threads of a warp share.
    ScalarRegisters,
    /// Shared memory.
    SharedMemory,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Warps => "the number of warps",
            Self::Blocks => "the number of blocks",
            Self::Registers => "registers",
            Self::ScalarRegisters => "scalar registers",
            Self::SharedMemory => "shared memory",
        })
    }
}
