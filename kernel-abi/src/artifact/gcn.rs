//! Code for AMD's GPUs.

use kernel_tools::Gfx;
use serde::{Deserialize, Serialize};

use super::{Artifact, Code};

/// An AMD code object with one kernel, and what its metadata says.
///
/// The compiler has checked that the metadata puts each argument where a launch's bytes have it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gcn {
    /// The linked ELF file.
    #[serde(with = "serde_bytes")]
    pub object: Vec<u8>,
    /// The object's code as text.
    pub assembly: String,
    /// The kernel's symbol.
    pub entry: String,
    /// The one architecture that the object runs on, with XNACK and SRAM ECC on or off.
    pub architecture: Gfx,
    pub metadata: GcnMetadata,
}

/// The resources and the arguments of a code object's kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GcnMetadata {
    /// The scalar registers of a wave.
    pub sgprs: u32,
    /// The vector registers of a thread, with its accumulation registers.
    pub vgprs: u32,
    /// The further vector registers that a thread spills to local memory.
    pub spilled_vgprs: u32,
    /// The static shared memory of a block, in bytes.
    pub lds: u32,
    /// The local memory of a thread, in bytes.
    pub scratch: u32,
    /// The largest block that the kernel was compiled for.
    pub max_threads: u32,
    /// The offset of each argument that is not hidden, in order. A cooperative launch needs them.
    pub argument_offsets: Vec<u32>,
}

impl Artifact {
    #[inline]
    pub fn gcn(&self) -> Option<&Gcn> {
        if let Code::Gcn(gcn) = &self.code { Some(gcn) } else { None }
    }
}
