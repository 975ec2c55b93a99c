//! Which GPU a device is, and whose driver it has.

use std::fmt;

/// Whose GPUs. It displays as its driver's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vendor {
    Nvidia,
    Amd,
}

/// One GPU. It displays as `KERNEL_DEVICE` names it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct GpuId {
    pub(crate) vendor: Vendor,
    pub(crate) ordinal: usize,
    /// Another library's, which has memory and modules of its own. `None` is the primary one.
    pub(crate) context: Option<Handle>,
}

/// A driver's context, pool, linker, module, function or graph.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) usize);

impl Vendor {
    /// What `KERNEL_DEVICE` calls its GPUs.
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
