//! A kernel's occupancy on an AMD GPU, worked out from its code object's metadata with no GPU.
//!
//! A multiprocessor is a compute unit on CDNA, and on RDNA a workgroup processor, which is a pair of them. Both have
//! four SIMDs. The limits are those of LLVM's `AMDGPUBaseInfo.cpp`.

use crate::{Gfx, Limit, Occupancy, occupancy::MAX_BLOCK};

/// The SIMD units of a multiprocessor. A warp's registers all lie in one unit.
const SIMDS: u32 = 4;
/// The scalar registers of one SIMD unit of CDNA. RDNA gives each warp all that it can name.
const SGPRS: u32 = 800;

/// The resources that a kernel takes of a multiprocessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    /// The scalar registers of each warp: the metadata's `.sgpr_count`.
    pub sgprs: u32,
    /// The vector registers of each thread: `.vgpr_count`, which includes the accumulation registers.
    pub vgprs: u32,
    /// The bytes of shared memory of each block: `.group_segment_fixed_size`, and what a launch adds.
    pub lds: u32,
}

/// The resources that one multiprocessor has.
struct Multiprocessor {
    warps_per_simd: u32,
    /// The hardware barriers, of which each block of several warps takes one.
    barriers: u32,
    /// The vector registers of one SIMD unit, for each lane.
    vgprs: u32,
    vgpr_unit: u32,
    has_sgpr_limit: bool,
    lds: u32,
    lds_per_block: u32,
    lds_unit: u32,
}

impl Multiprocessor {
    const CDNA: Self = Self {
        warps_per_simd: 8,
        barriers: 16,
        vgprs: 512,
        vgpr_unit: 8,
        has_sgpr_limit: true,
        lds: 64 << 10,
        lds_per_block: 64 << 10,
        lds_unit: 512,
    };
    const RDNA: Self = Self {
        warps_per_simd: 16,
        barriers: 32,
        vgprs: 1024,
        vgpr_unit: 16,
        has_sgpr_limit: false,
        lds: 128 << 10,
        ..Self::CDNA
    };

    fn of(gfx: Gfx) -> Self {
        match gfx {
            Gfx::Gfx90a | Gfx::Gfx942 => Self::CDNA,
            Gfx::Gfx950 => Self { lds: 160 << 10, lds_per_block: 160 << 10, lds_unit: 1280, ..Self::CDNA },
            Gfx::Gfx1030 => Self::RDNA,
            Gfx::Gfx1100 | Gfx::Gfx1201 => Self { vgprs: 1536, vgpr_unit: 24, ..Self::RDNA },
        }
    }

    /// The warps that each kind of register has room for.
    fn warps_with(&self, resources: &Resources) -> [(u32, Limit); 2] {
        let by_vgprs = self.vgprs / self.vgpr_unit / resources.vgprs.div_ceil(self.vgpr_unit).max(1);
        let by_sgprs = if self.has_sgpr_limit { SGPRS / resources.sgprs.max(1) } else { self.warps_per_simd };
        [(by_vgprs * SIMDS, Limit::Registers), (by_sgprs * SIMDS, Limit::ScalarRegisters)]
    }
}

/// The warps that one multiprocessor can hold.
pub fn max_warps(gfx: Gfx) -> u32 {
    Multiprocessor::of(gfx).warps_per_simd * SIMDS
}

/// The most threads in a block that there are registers for.
pub fn largest_block(gfx: Gfx, resources: &Resources) -> u32 {
    let warps = Multiprocessor::of(gfx).warps_with(resources);
    warps.into_iter().map(|(warps, _)| warps * gfx.warp_size()).fold(MAX_BLOCK, u32::min)
}

/// Works out the occupancy for blocks of `block` threads.
pub fn occupancy(gfx: Gfx, resources: &Resources, block: u32) -> Occupancy {
    let (has, max_warps) = (Multiprocessor::of(gfx), max_warps(gfx));
    let warps = block.div_ceil(gfx.warp_size()).max(1);
    let [vgprs, sgprs] = has.warps_with(resources).map(|(room, limit)| (room / warps, limit));
    let by_lds = match resources.lds {
        lds if lds > has.lds_per_block => 0,
        lds => has.lds / lds.next_multiple_of(has.lds_unit).max(1),
    };
    let limits = [
        (if (1..=MAX_BLOCK).contains(&block) { max_warps / warps } else { 0 }, Limit::Warps),
        (if warps == 1 { max_warps } else { has.barriers }, Limit::Blocks),
        vgprs,
        sgprs,
        (by_lds, Limit::SharedMemory),
    ];
    Occupancy::least(&limits, warps, max_warps)
}

#[cfg(test)]
mod tests {
    use super::{Gfx::*, Limit::*, *};

    #[test]
    fn each_resource_can_be_the_limit() {
        for (gfx, sgprs, vgprs, lds, block, blocks, limit) in [
            (Gfx942, 100, 64, 0, 256, 8, Warps),
            (Gfx942, 16, 4, 0, 64, 32, Warps),
            (Gfx942, 101, 64, 0, 256, 7, ScalarRegisters),
            (Gfx90a, 16, 65, 0, 256, 7, Registers),
            (Gfx90a, 16, 129, 0, 1024, 0, Registers),
            (Gfx942, 16, 512, 0, 65, 2, Registers),
            (Gfx942, 16, 4, 21_505, 256, 2, SharedMemory),
            (Gfx942, 16, 4, 65_537, 256, 0, SharedMemory),
            (Gfx950, 16, 4, 65_537, 256, 2, SharedMemory),
            (Gfx950, 16, 4, 32_768, 256, 4, SharedMemory),
            (Gfx1030, 106, 65, 0, 128, 12, Registers),
            (Gfx1100, 106, 96, 0, 128, 16, Warps),
            (Gfx1201, 16, 97, 0, 128, 12, Registers),
            (Gfx1100, 16, 4, 65_536, 256, 2, SharedMemory),
            (Gfx1100, 16, 4, 65_537, 256, 0, SharedMemory),
            (Gfx1100, 16, 4, 0, 1025, 0, Warps),
            (Gfx1100, u32::MAX, u32::MAX, u32::MAX, 32, 0, Registers),
        ] {
            let found = occupancy(gfx, &Resources { sgprs, vgprs, lds }, block);
            assert_eq!((found.blocks, found.limit), (blocks, limit), "{gfx} {sgprs} {vgprs} {lds} {block}");
        }
    }

    #[test]
    fn the_largest_block_is_the_last_that_fits() {
        for (gfx, vgprs) in Gfx::ALL.into_iter().flat_map(|gfx| (0..=256).map(move |vgprs| (gfx, vgprs))) {
            let resources = Resources { sgprs: 104, vgprs, lds: 0 };
            let fits = |block| occupancy(gfx, &resources, block).blocks > 0;
            let largest = largest_block(gfx, &resources);
            assert!(fits(largest) && !fits(largest + 1), "{gfx} {vgprs}");
        }
    }
}
