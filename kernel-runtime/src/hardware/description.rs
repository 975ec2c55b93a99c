//! The description that a driver gives of a GPU without opening it.

/// A description of one GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Gpu {
    /// The GPU's name in `KERNEL_DEVICE`, such as `cuda:0`.
    pub id: String,
    /// The product's name.
    pub name: String,
    /// The architecture, such as `sm_90` or `gfx942`.
    pub arch: String,
    /// The bytes of memory as CUDA or HIP counts them: without what the driver reserves.
    pub memory: u64,
    /// The bytes of memory as `nvidia-smi` counts them.
    pub installed_memory: Option<u64>,
    /// The PCI address, as `domain:bus:device.function`.
    pub pci_id: String,
}
