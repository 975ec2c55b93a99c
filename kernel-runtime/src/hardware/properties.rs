//! The facts about a device that decide how a kernel is launched on it.

use kernel_abi::Architecture;

use super::Resources;

/// The properties of a device, which never change.
#[derive(Clone, Copy)]
pub(crate) struct DeviceProperties {
    /// The alignment of every allocation, in bytes.
    pub(crate) alignment: usize,
    pub(crate) warp_size: u32,
    /// The architecture of a GPU, or `None` for the host.
    pub(crate) architecture: Option<Architecture>,
    pub(crate) multiprocessors: u32,
    pub(crate) threads_per_multiprocessor: u32,
    /// The most shared memory that a block can have, in bytes.
    pub(crate) shared_per_block: usize,
    /// Whether a command has ended by the time that the call which queued it returns.
    pub(crate) is_synchronous: bool,
}

impl DeviceProperties {
    /// Whether a block of this many threads, with these bytes for its `#[shared]` parameters, can run a variant.
    #[inline]
    pub(crate) fn fits(&self, variant: Resources, threads: usize, dynamic_shared: usize) -> bool {
        threads <= variant.max_threads && variant.shared_memory.saturating_add(dynamic_shared) <= self.shared_per_block
    }
}
