//! What a driver tells of a GPU without opening it.

/// One GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Gpu {
    /// What `KERNEL_DEVICE` calls it, such as `cuda:0`.
    pub id: String,
    /// The product.
    pub name: String,
    /// Such as `sm_90` or `gfx942`.
    pub arch: String,
    /// In bytes, as CUDA or HIP counts it: without what the driver reserves.
    pub memory: u64,
    /// In bytes, as `nvidia-smi` counts it.
    pub installed_memory: Option<u64>,
    /// `domain:bus:device.function`.
    pub pci_id: String,
}
