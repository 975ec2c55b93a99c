//! The values that the hardware gives a thread: its position, its launch's size and its target.

use serde::{Deserialize, Serialize};

use crate::Architecture;

/// A `u32` that the hardware gives each thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Builtin {
    ThreadIdx(Axis),
    BlockIdx(Axis),
    /// The block's size along an axis: from 1 to 1024, as is the product of the three.
    BlockDim(Axis),
    /// The number of blocks along an axis: from 1 to `i32::MAX`.
    GridDim(Axis),
    /// The number of lanes in a warp: 32 or 64.
    WarpSize,
    /// The thread's number in its block, x first, modulo the warp's size.
    Lane,
    /// The compute capability that the code is compiled for, or 0 if that is not NVIDIA's.
    Sm,
    /// The vendor that the code is compiled for: 1 for NVIDIA, 2 for AMD, and 0 for no GPU.
    Vendor,
}

impl Builtin {
    pub fn all() -> impl Iterator<Item = Self> {
        let along_axes = [Self::ThreadIdx, Self::BlockIdx, Self::BlockDim, Self::GridDim].map(|of| Axis::ALL.map(of));
        along_axes.into_iter().flatten().chain([Self::WarpSize, Self::Lane, Self::Sm, Self::Vendor])
    }

    /// Gives the value of a built-in that only the target decides, on a GPU's architecture or with `None` on the host.
    pub fn of_target(self, architecture: Option<Architecture>) -> Option<u32> {
        match (self, architecture) {
            (Self::Sm, _) => Some(architecture.and_then(Architecture::nvidia).map_or(0, |sm| sm.number)),
            (Self::Vendor, None) => Some(0),
            (Self::Vendor, Some(Architecture::Nvidia(_))) => Some(1),
            (Self::Vendor, Some(Architecture::Amd(_))) => Some(2),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    pub const ALL: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
}
