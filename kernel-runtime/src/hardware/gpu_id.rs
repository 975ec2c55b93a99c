//! The identity of a GPU: its vendor, its number and its context.

use std::fmt;

use kernel_abi::Architecture;
use kernel_tools::Stage;

/// A maker of GPUs. It displays as its driver's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vendor {
    Nvidia,
    Amd,
}

/// The identity of one GPU, which displays as `KERNEL_DEVICE` names it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct GpuId {
    pub(crate) vendor: Vendor,
    pub(crate) ordinal: usize,
    /// Another library's context, which has memory and modules of its own, or `None` for the GPU's primary context.
    pub(crate) context: Option<Handle>,
}

/// A driver's context, pool, linker, module, function or graph.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) usize);

impl Vendor {
    /// Gives the vendor whose GPUs have this architecture.
    pub(crate) fn of(architecture: Architecture) -> Self {
        match architecture {
            Architecture::Nvidia(_) => Self::Nvidia,
            Architecture::Amd(_) => Self::Amd,
        }
    }

    /// Gives the one vendor whose code passes through a stage, or `None` if the stage is common to all.
    pub(crate) fn of_stage(stage: Stage) -> Option<Self> {
        match stage {
            Stage::Ptx | Stage::Sass | Stage::SassCfg => Some(Self::Nvidia),
            Stage::Gcn => Some(Self::Amd),
            _ => None,
        }
    }

    /// Gives the word for this vendor's GPUs in `KERNEL_DEVICE`.
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Self::Nvidia => "cuda",
            Self::Amd => "hip",
        }
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nvidia => "CUDA driver",
            Self::Amd => "HIP runtime",
        })
    }
}

impl fmt::Display for GpuId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.vendor.prefix(), self.ordinal)?;
        self.context.map_or(Ok(()), |context| write!(f, " in the context {:#x}", context.0))
    }
}
