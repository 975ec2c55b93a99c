//! A kernel's occupancy on an NVIDIA GPU, worked out with no GPU.
//!
//! The limits are those of libcu++'s `arch_traits`, and the rounding is that of the toolkit's `cuda_occupancy.h`.

use super::Resources;
use crate::{Arch, Error, Limit, Occupancy, Result, occupancy::MAX_BLOCK};

const WARP: u32 = 32;
/// The partitions of a multiprocessor. A warp's registers all lie in one partition.
const PARTITIONS: u32 = 4;
const REGISTERS_PER_PARTITION: u32 = 16 * 1024;
/// A thread's registers come in multiples of this.
const REGISTER_UNIT: u32 = 8;

/// Works out the occupancy for blocks of `block` threads. `resources` must include the shared memory that a launch
/// adds.
///
/// # Errors
/// If the architecture is not in our table.
pub fn occupancy(arch: Arch, resources: &Resources, block: u32) -> Result<Occupancy> {
    let (max_warps, max_blocks, shared_kib) = match arch.number {
        70 | 72 => (64, 32, 96),
        75 => (32, 16, 64),
        80 => (64, 32, 164),
        86 | 88 => (48, 16, 100),
        87 => (48, 16, 164),
        89 | 120 | 121 => (48, 24, 100),
        90 | 100 | 103 => (64, 32, 228),
        // CUDA 13 renamed the first to the second.
        101 | 110 => (48, 24, 228),
        _ => return Err(Error::UnknownLimits(arch)),
    };
    // The driver keeps some of each block's shared memory for itself.
    let (reserved, shared_unit) = if arch.number < 80 { (0, 256) } else { (1024, 128) };
    let shared = (u64::from(resources.shared_memory) + reserved).next_multiple_of(shared_unit);
    let warps = block.div_ceil(WARP).max(1);
    let register_units = resources.registers.div_ceil(REGISTER_UNIT).max(1);
    let warps_with_registers = REGISTERS_PER_PARTITION / (WARP * REGISTER_UNIT) / register_units * PARTITIONS;
    let limits = [
        (if (1..=MAX_BLOCK).contains(&block) { max_warps / warps } else { 0 }, Limit::Warps),
        (max_blocks, Limit::Blocks),
        (warps_with_registers / warps, Limit::Registers),
        ((shared_kib * 1024 / shared.max(1)) as u32, Limit::SharedMemory),
    ];
    Ok(Occupancy::least(&limits, warps, max_warps))
}
