//! The ways to run a launch: which variants it admits, and in which blocks each may run.

use std::array;

use kernel_abi::{Grouping, Merging};

use super::{Problem, setting::pinned_variant};
use crate::{
    Resources,
    code::VariantId,
    grid::{DEFAULT_THREADS, Request, Shape},
    hardware::{MAX_BLOCK, MAX_GRID},
};

/// The blocks that are tried, the customary ones first. A launch with fewer axes has them along x.
const BLOCKS: [[u32; 3]; 14] = [
    [32, 8, 1],
    [32, 4, 1],
    [32, 2, 1],
    [32, 16, 1],
    [32, 1, 1],
    [32, 32, 1],
    [128, 2, 1],
    [128, 1, 1],
    [64, 4, 1],
    [256, 1, 1],
    [32, 4, 2],
    [16, 16, 1],
    [16, 8, 1],
    [8, 8, 1],
];

/// The fewest merged threads along an axis. With fewer, too many take the slow path at its edge.
const LEAST_ALONG_AXIS: u64 = 8;
/// The most threads along an axis before merging. Rounding the merged launch up to whole blocks adds threads, whose
/// indices must fit 32 bits too.
const MOST_ALONG_AXIS: u64 = 1 << 31;

/// A variant, and the block to run it in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Candidate {
    pub(super) variant_id: VariantId,
    /// The block, as far as a launch's size allows it. With `None`, the launch keeps its own.
    pub(super) block: Option<[u32; 3]>,
}

impl Problem<'_> {
    /// Lists a variant's candidates, each with the different shape that it gives this launch.
    pub(super) fn candidates(&self, variant_id: VariantId) -> Vec<(Candidate, Shape)> {
        let is_free = self.can_regroup() || self.code.merging(variant_id).is_some();
        let blocks = BLOCKS.into_iter().filter(|_| is_free).map(Some);
        let mut found = Vec::<(Candidate, Shape)>::new();
        for candidate in [None].into_iter().chain(blocks).map(|block| Candidate { variant_id, block }) {
            let shape = self.shape(candidate).filter(|&shape| found.iter().all(|known| known.1 != shape));
            found.extend(shape.map(|shape| (candidate, shape)));
        }
        found
    }

    /// Whether a candidate's block has the registers and the shared memory for its variant, in any launch of this class.
    pub(super) fn fits(&self, Candidate { variant_id, block }: Candidate, resources: Resources) -> bool {
        let own =
            if self.code.merging(variant_id).is_some() { DEFAULT_THREADS } else { self.asked.threads_per_block() };
        let threads = block.map_or(own, |block| own.max(block.iter().product()));
        self.engine.properties.fits(resources, threads as usize, self.dynamic_shared)
    }

    /// Whether the launch may run a variant.
    #[inline]
    pub(super) fn admits(&self, variant_id: VariantId) -> bool {
        self.shape(Candidate { variant_id, block: None }).is_some()
    }

    /// Gives the shape in which a candidate does the launch's work, unless the launch does not admit its variant.
    #[inline]
    pub(super) fn shape(&self, Candidate { variant_id, block }: Candidate) -> Option<Shape> {
        let properties = &self.engine.properties;
        let holds =
            |shape| self.code.conditions(variant_id).is_none_or(|it| it.first_failed(&self.facts(shape)).is_none());
        match self.code.merging(variant_id) {
            Some(_) if self.is_exact => None,
            Some(merging) => {
                // With less than a warp for each multiprocessor, merging only leaves more of them idle.
                let least = if pinned_variant().is_some() { 1 } else { properties.multiprocessors };
                let threads = merged_threads(merging, self.asked, u64::from(least * properties.warp_size))?;
                merged_shape(threads, block, properties.warp_size).filter(|_| holds(self.asked))
            }
            None => {
                let block = block.filter(|_| self.can_regroup());
                let other = block.and_then(|it| regrouped(self.asked, it, self.code.grouping, properties.warp_size));
                other.into_iter().chain([self.asked]).find(|&shape| holds(shape))
            }
        }
    }
}

/// Counts the merged threads along each axis, unless they are fewer than `least` or merging does not suit the launch.
#[inline]
fn merged_threads(Merging { factors, indexed, .. }: Merging, asked: Shape, least: u64) -> Option<[u64; 3]> {
    let are_enough = |threads: [u64; 3]| threads.into_iter().fold(1, u64::saturating_mul) >= least;
    // Small launches, whose cost on the host matters most, end here.
    let threads = Some(asked.threads()).filter(|&threads| are_enough(threads))?;
    let merged: [u64; 3] = array::from_fn(|axis| threads[axis].div_ceil(factors[axis].into()));
    let axis_suits = |axis: usize| match (indexed[axis], factors[axis]) {
        (false, _) => threads[axis] == 1,
        (true, factor) => threads[axis] <= MOST_ALONG_AXIS && (factor == 1 || merged[axis] >= LEAST_ALONG_AXIS),
    };
    (are_enough(merged) && (0..3).all(axis_suits)).then_some(merged)
}

/// Covers merged threads with blocks. An axis with one thread, which may have no guard, gets no more.
fn merged_shape(threads: [u64; 3], block: Option<[u32; 3]>, warp: u32) -> Option<Shape> {
    let wished = block.and_then(|block| cover(threads, grow(block, |axis, size| u64::from(size) < threads[axis])));
    let usual = || Request::Threads(threads.map(|it| it as usize)).shape(None, DEFAULT_THREADS, warp).ok();
    // A grid at its limit makes the usual block larger, and a merged variant may lack the registers for that.
    let usual = || usual().filter(|it| it.threads_per_block() <= DEFAULT_THREADS);
    let shape = wished.filter(|it| it.threads_per_block() >= warp).or_else(usual)?;
    (threads[0] > 1 || shape.block[0] == 1).then_some(shape)
}

/// Groups exactly the threads of `asked` into other blocks, if the kernel then cannot tell the difference.
fn regrouped(asked: Shape, block: [u32; 3], grouping: Grouping, warp: u32) -> Option<Shape> {
    let threads = asked.threads();
    let shape = cover(threads, grow(block, |axis, size| threads[axis].is_multiple_of(2 * u64::from(size))))?;
    let suits = match grouping {
        Grouping::Blocks => false,
        // A warp is then the same run of threads along x in both.
        Grouping::Warps => [asked, shape].iter().all(|it| it.block[0].is_multiple_of(warp)),
        Grouping::Hidden => shape.threads_per_block() >= warp,
    };
    suits.then_some(shape)
}

/// Doubles a block's axes until it is `wanted`, for as long as `has_room(axis, size)`. Threads for which one axis has
/// no room go to another.
fn grow(wanted: [u32; 3], has_room: impl Fn(usize, u32) -> bool) -> [u32; 3] {
    let (mut block, mut doublings) = ([1; 3], wanted.iter().product::<u32>().ilog2());
    for limits in [wanted, MAX_BLOCK.map(|it| it as u32)] {
        for axis in 0..3 {
            while doublings > 0 && block[axis] < limits[axis] && has_room(axis, block[axis]) {
                (block[axis], doublings) = (2 * block[axis], doublings - 1);
            }
        }
    }
    block
}

/// Gives the grid of such blocks that covers these threads, if it is within the limits.
fn cover(threads: [u64; 3], block: [u32; 3]) -> Option<Shape> {
    let grid: [u64; 3] = array::from_fn(|axis| threads[axis].div_ceil(block[axis].into()));
    (0..3).all(|axis| grid[axis] <= MAX_GRID[axis] as u64).then(|| Shape { grid: grid.map(|it| it as u32), block })
}

#[cfg(test)]
mod tests {
    use kernel_abi::Spacing;

    use super::*;

    #[test]
    fn a_merged_launch_covers_the_threads_and_adds_none_that_is_unguarded() {
        let (line, plane) = (([4, 1, 1], [true, false, false]), ([4, 2, 1], [true, true, false]));
        for ((factors, indexed), grid, block, is_merged) in [
            (line, [40_001, 1, 1], [256, 1, 1], true),
            (line, [1 << 23, 1, 1], [256, 1, 1], true),
            (line, [(1 << 23) + 1, 1, 1], [256, 1, 1], false),
            (line, [3, 1, 1], [256, 1, 1], false),
            (line, [40_001, 1, 1], [128, 2, 1], false),
            (plane, [301, 1001, 1], [32, 8, 1], true),
            (plane, [301, 65535, 1], [32, 8, 1], true),
            (plane, [301, 1001, 2], [32, 8, 1], false),
            (([1, 4, 1], [false, true, false]), [1, 40_001, 1], [1, 256, 1], true),
        ] {
            let (asked, merging) = (Shape { grid, block }, Merging { factors, spacing: Spacing::Adjacent, indexed });
            for block in BLOCKS.map(Some).into_iter().chain([None]) {
                let shape = merged_threads(merging, asked, 132 * 32).and_then(|it| merged_shape(it, block, 32));
                assert_eq!(shape.is_some(), is_merged, "{asked:?}");
                for (axis, threads) in shape.into_iter().flat_map(|shape| shape.threads().into_iter().enumerate()) {
                    let covered = threads * u64::from(factors[axis]);
                    assert!((asked.threads()[axis]..1 << 32).contains(&covered), "{asked:?}");
                    assert!(indexed[axis] || threads == 1, "{asked:?}");
                }
            }
        }
    }

    #[test]
    fn merged_threads_get_no_larger_block_unasked() {
        let block = |height| merged_shape([1, height, 1], None, 32).map(|it| it.block);
        assert_eq!([block(65535 * 256), block(65535 * 256 + 1)], [Some([1, 256, 1]), None]);
    }

    #[test]
    fn other_blocks_hold_the_same_threads_and_where_it_shows_the_same_warps() {
        let (mut rng, mut changed) = (fastrand::Rng::with_seed(1), [0; 3]);
        for _ in 0..2000 {
            let size = [1 << 22, 1 << 17, 300].map(|most| rng.usize(1..=most).div_ceil(1 << rng.u32(..24)));
            let warp = [32, 64][rng.usize(..2)];
            let asked = Request::Threads(size).shape(None, DEFAULT_THREADS, warp).unwrap();
            let groupings = [Grouping::Blocks, Grouping::Warps, Grouping::Hidden];
            for (grouping, block) in groupings.into_iter().flat_map(|it| BLOCKS.map(|block| (it, block))) {
                let Some(shape) = regrouped(asked, block, grouping, warp) else { continue };
                changed[grouping as usize] += usize::from(shape != asked);
                assert_eq!(shape.threads(), asked.threads());
                let grid = crate::Grid::new(shape.grid.map(|it| it as usize), shape.block.map(|it| it as usize));
                assert_eq!(Request::Exactly(grid).shape(None, DEFAULT_THREADS, warp), Ok(shape));
                assert!(shape.threads_per_block().is_multiple_of(warp));
                assert!(grouping == Grouping::Hidden || asked.block[0].min(shape.block[0]) >= warp);
            }
        }
        assert!(changed[0] == 0 && changed[1].min(changed[2]) > 1000, "{changed:?}");
    }
}
