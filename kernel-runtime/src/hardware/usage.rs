//! How much of a device's registers and memory is used.

/// What a kernel needs on one device, in its fastest variant that is not tuned. The CPU has no registers to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// For each thread.
    pub registers: usize,
    /// In bytes, for each block, without the `#[shared]` parameters.
    pub shared_memory: usize,
    /// In bytes, for each thread: arrays that are not in registers, and spills.
    pub local_memory: usize,
    /// In a block.
    pub max_threads: usize,
}

/// A device's memory, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// What no program is using.
    pub free: usize,
    /// All of it.
    pub total: usize,
}
