//! Plain facts about devices, which every layer above may name.

mod description;
mod gpu_id;
mod limits;
mod properties;
mod usage;

pub use self::{
    description::Gpu,
    usage::{MemoryUse, Resources},
};
pub(crate) use self::{
    gpu_id::{GpuId, Handle, Vendor},
    limits::{MAX_AXIS_ON_AMD, MAX_BLOCK, MAX_GRID, MAX_THREADS},
    properties::DeviceProperties,
};

/// An address in a device's memory, or in the host's.
pub(crate) type Address = u64;
