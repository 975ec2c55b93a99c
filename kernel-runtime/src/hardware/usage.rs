//! Figures for the use of a device's registers and memory.

/// The resources that a kernel needs on one device, in its fastest variant that is not tuned. The CPU has no registers
/// to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The registers of each thread.
    pub registers: usize,
    /// The bytes of shared memory of each block, without the `#[shared]` parameters.
    pub shared_memory: usize,
    /// The bytes of local memory of each thread: arrays that are not in registers, and spills.
    pub local_memory: usize,
    /// The most threads that a block can have.
    pub max_threads: usize,
}

/// A device's memory, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// The bytes that no program is using.
    pub free: usize,
    /// The bytes that the device has in all.
    pub total: usize,
}
