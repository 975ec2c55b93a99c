//! The limits on the size of a launch. Every device enforces CUDA's, so that a program that runs on one runs on all.

/// The most threads in a block.
pub(crate) const MAX_THREADS: usize = 1024;
/// The most threads along each axis of a block.
pub(crate) const MAX_BLOCK: [usize; 3] = [1024, 1024, 64];
/// The most blocks along each axis of a grid.
pub(crate) const MAX_GRID: [usize; 3] = [i32::MAX as usize, 65535, 65535];

/// The most threads along each axis of a launch on an AMD GPU, whose dispatch packet counts them in 32 bits.
pub(crate) const MAX_AXIS_ON_AMD: u64 = u32::MAX as u64;
