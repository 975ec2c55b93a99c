//! Code for the CPU, which rustc compiles as part of the user's crate.

use serde::{Deserialize, Serialize};

use super::{Artifact, Code};
use crate::Place;

/// One variant of a kernel for the CPU: a function, and what running it takes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CpuCode {
    /// The function that runs all threads of one block.
    pub function: CpuFunctionId,
    /// The memory of a block.
    pub shared: Footprint,
    /// The memory of a thread, which is not on the stack because it may be large.
    pub local: Footprint,
    /// Whether a block's threads take turns, so that all of them are alive at once.
    pub interleaved: bool,
    /// Whether the function cannot tell several blocks along x from one wide block.
    pub spans_blocks: bool,
    /// The places of the variant's barriers and warp operations.
    pub waits: Vec<Place>,
}

/// An index into the functions for the CPU that are embedded beside the manifest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CpuFunctionId(pub usize);

/// Room for a kernel's variables.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Footprint {
    /// The size in bytes, which is a multiple of `align`.
    pub size: usize,
    /// The alignment in bytes.
    pub align: usize,
}

impl Default for Footprint {
    fn default() -> Self {
        Self { size: 0, align: 1 }
    }
}

impl Artifact {
    #[inline]
    pub fn cpu(&self) -> Option<&Result<CpuCode, Place>> {
        if let Code::Cpu(code) = &self.code { Some(code) } else { None }
    }
}
