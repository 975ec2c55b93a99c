//! Decides when a launch gets a tuned variant, which only GPUs run, and adapts the launch to it.

use std::array;

use kernel_abi::{LaunchFacts, Merging, Prepared};

use super::{KernelCode, launch_facts};
use crate::{
    grid::{BlockFit, Request, Shape},
    lang::params::Params,
};

/// The fewest merged threads for each multiprocessor. With fewer, a GPU gains more from running the threads apart.
const LEAST_THREADS: u64 = 512;
/// The fewest merged threads along an axis. With fewer, too many take the slow path at its edge.
const LEAST_ALONG_AXIS: u64 = 8;
/// The most threads along an axis before merging. Rounding the merged launch up to whole blocks adds threads, whose
/// indices must fit 32 bits too.
const MOST_ALONG_AXIS: u64 = 1 << 31;
/// The block of a merged launch, which fits however many registers its threads use.
const MERGED_BLOCK: BlockFit =
    BlockFit { preferred_threads: 256, max_threads: 256, warp: 32, max_threads_tuned: &[], static_shared_bytes: 0 };

impl KernelCode {
    /// Finds the index of the first tuned variant that suits a launch, and the shape to launch that variant with.
    #[inline]
    pub(crate) fn select_tuned(
        &self,
        launch: &LaunchFacts<'_>,
        request: Request,
        fit: BlockFit,
        multiprocessors: u32,
    ) -> Option<(usize, Shape)> {
        let asked = Shape { grid: launch.grid, block: launch.block };
        for (index, (tuned, &most_threads)) in self.tuned.iter().zip(fit.max_threads_tuned).enumerate() {
            let shape = match (tuned.merging, request) {
                (None, _) => Some(asked),
                (Some(merging), Request::Threads(_)) => merged_shape(merging, asked, multiprocessors),
                (Some(_), Request::Exactly(_)) => None,
            };
            if let Some(shape) = shape
                && shape.threads_per_block() <= most_threads
                && tuned.conditions.first_failed(launch).is_none()
            {
                return Some((index, shape));
            }
        }
        None
    }
}

/// Gives the shape in which merged threads do the work of the user's launch, unless merging does not suit that launch.
#[inline]
fn merged_shape(Merging { factors, indexed, .. }: Merging, asked: Shape, multiprocessors: u32) -> Option<Shape> {
    let least = u64::from(multiprocessors) * LEAST_THREADS;
    let fills_gpu = |threads: [u64; 3]| threads.into_iter().fold(1, u64::saturating_mul) >= least;
    let threads = asked.threads();
    // Small launches, whose cost on the host matters most, end here.
    if !fills_gpu(threads) {
        return None;
    }
    let merged: [u64; 3] = array::from_fn(|axis| threads[axis].div_ceil(factors[axis].into()));
    let axis_suits = |axis: usize| match (indexed[axis], factors[axis]) {
        (false, _) => threads[axis] == 1,
        (true, factor) => threads[axis] <= MOST_ALONG_AXIS && (factor == 1 || merged[axis] >= LEAST_ALONG_AXIS),
    };
    if !fills_gpu(merged) || !(0..3).all(axis_suits) {
        return None;
    }
    let shape = Request::Threads(merged.map(|it| it as usize)).shape(None, MERGED_BLOCK).ok()?;
    // A block is widened along x to a whole warp, and that axis may have no guard.
    (indexed[0] || shape.block[0] == 1).then_some(shape)
}

/// Appends a tuned variant's further parameters. `asked` is the launch as the user made it.
#[inline]
pub(crate) fn push_prepared(prepared: &[Prepared], asked: Shape, warp_size: u32, params: &mut Params) {
    let mut reciprocal = None;
    for param in prepared {
        let value = param.evaluate(&launch_facts(params, asked, warp_size), &mut reciprocal);
        match value.ty().bits() {
            32 => params.push(value.bits() as u32),
            _ => params.push(value.bits() as u64),
        }
    }
}

#[cfg(test)]
mod tests {
    use kernel_abi::{
        Axis, Binary, Op, Overflow, Scalar, Spacing,
        divisor::{Divisor, Input, Step},
    };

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
            (plane, [301, 1001, 2], [32, 8, 1], false),
            (([1, 4, 1], [false, true, false]), [1, 40_001, 1], [1, 256, 1], true),
        ] {
            let asked = Shape { grid, block };
            let shape = merged_shape(Merging { factors, spacing: Spacing::Adjacent, indexed }, asked, 132);
            assert_eq!(shape.is_some(), is_merged, "{asked:?}");
            for (axis, threads) in shape.into_iter().flat_map(|shape| shape.threads().into_iter().enumerate()) {
                let covered = threads * u64::from(factors[axis]);
                assert!(
                    (asked.threads()[axis]..1 << 32).contains(&covered) && (indexed[axis] || threads == 1),
                    "{asked:?}"
                );
            }
        }
    }

    #[test]
    fn a_reciprocal_follows_the_arguments() {
        let (mut params, asked) = (Params::new(), Shape { grid: [1, 3, 1], block: [1, 1, 5] });
        params.push(-7i32);
        params.push(u32::MAX);
        let threads = [
            Step::Input(Input::GridDim(Axis::Y)),
            Step::Input(Input::BlockDim(Axis::Z)),
            Step::Apply(Op::Binary(Binary::Mul(Overflow::Wraps), 0, 1)),
            Step::Apply(Op::Convert(Scalar::U64, 2)),
        ];
        for (ty, formula) in
            [(Scalar::I32, &[Step::Input(Input::Argument(Scalar::I32, 8))][..]), (Scalar::U64, &threads)]
        {
            let divisor = Divisor { ty, formula: formula.into() };
            let fields = [Prepared::Multiplier, Prepared::Addend, Prepared::Shift].map(|field| field(divisor.clone()));
            push_prepared(&fields, asked, 32, &mut params);
        }
        assert_eq!([16, 20, 24].map(|at| params.get::<u32>(at)), [0x9249_2492, 0x9249_2492, 2]);
        assert_eq!((params.get(32), params.get(40), params.get(48)), (0x8888_8888_8888_8889u64, 0u64, 3u32));
        assert_eq!(params.size(), 52);
    }
}
