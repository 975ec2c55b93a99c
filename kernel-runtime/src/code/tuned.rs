//! The variants that only a GPU runs, and when it does.

use std::array;

use kernel_abi::{
    Const,
    divisor::{Input, Reciprocal, Step},
};

use crate::{
    backend::Traits,
    code::{KernelCode, Variant, condition::Facts},
    grid::{BlockFit, Request, Shape},
    lang::params::Params,
};

/// A variant that keeps more loads in flight than the proven one, and gives the same bits.
pub struct Tuned {
    /// The code.
    pub variant: Variant,
    /// Of the launch as the user made it.
    pub failed_condition: fn(&Facts<'_>) -> Option<&'static str>,
    /// If each of its threads does the work of several.
    pub merging: Option<Merging>,
    /// Its further parameters.
    pub prepared: &'static [Prepared],
}

/// How threads are merged.
#[derive(Clone, Copy)]
pub struct Merging {
    /// How many, along each axis.
    pub factors: [u32; 3],
    /// The axes along which the kernel knows where the launch ends. It must have one thread along the others.
    pub indexed: [bool; 3],
}

/// A parameter that the host works out.
pub enum Prepared {
    /// How many the user launched along this axis.
    Threads(usize),
    /// The size of their blocks along this axis.
    BlockDim(usize),
    /// The three fields of this formula's [`Reciprocal`].
    Reciprocal(&'static [Step]),
}

/// The names in a [`Step`], as it prints with `{:?}`.
pub mod steps {
    pub use kernel_abi::{
        Axis::*,
        Binary::*,
        Compare::*,
        Op::*,
        Overflow::*,
        Scalar::*,
        Unary::*,
        divisor::{Input::*, Step::*},
    };
}

/// With fewer threads for each multiprocessor, a GPU gains more from having them apart.
const LEAST_THREADS: u64 = 512;
/// Along a merged axis. With fewer, too many would be at its end, where they take turns.
const LEAST_ALONG_AXIS: u64 = 8;
/// Along an axis, so that the indices of spare threads fit 32 bits too.
const MOST_ALONG_AXIS: u64 = 1 << 31;
/// Such a block fits whatever its threads' registers.
const MERGED_BLOCK: BlockFit = BlockFit { best: 256, most: 256, warp: 32, most_if_tuned: &[], shared: 0 };

impl KernelCode {
    /// The first tuned variant that suits a launch, and the shape to launch that with.
    #[inline]
    pub(crate) fn select_tuned(
        &self,
        facts: &Facts<'_>,
        request: Request,
        fit: BlockFit,
        traits: &Traits,
    ) -> Option<(usize, Shape)> {
        let asked = Shape { grid: facts.grid, block: facts.block };
        self.tuned.iter().zip(fit.most_if_tuned).enumerate().find_map(|(index, (tuned, &most))| {
            let shape = match (tuned.merging, request) {
                (None, _) => Some(asked),
                (Some(merging), Request::Threads(_)) => merging.shape(asked, traits),
                (Some(_), Request::Exactly(_)) => None,
            };
            let suits = |shape: &Shape| shape.threads_per_block() <= most && (tuned.failed_condition)(facts).is_none();
            shape.filter(suits).map(|shape| (index, shape))
        })
    }
}

impl Merging {
    #[inline]
    fn shape(self, asked: Shape, traits: &Traits) -> Option<Shape> {
        let (threads, least) = (asked.threads(), u64::from(traits.multiprocessors) * LEAST_THREADS);
        // Small launches, whose cost on the host matters most, end here.
        if threads.into_iter().fold(1, u64::saturating_mul) < least {
            return None;
        }
        let merged: [u64; 3] = array::from_fn(|axis| threads[axis].div_ceil(self.factors[axis].into()));
        let suits = |axis: usize| match (self.indexed[axis], self.factors[axis]) {
            (false, _) => threads[axis] == 1,
            (true, factor) => threads[axis] <= MOST_ALONG_AXIS && (factor == 1 || merged[axis] >= LEAST_ALONG_AXIS),
        };
        let fills = merged.into_iter().fold(1, u64::saturating_mul) >= least;
        let request = (fills && (0..3).all(suits)).then_some(Request::Threads(merged.map(|it| it as usize)))?;
        // A block is widened along x to a whole warp, and that axis may have no guard.
        request.shape(None, MERGED_BLOCK).ok().filter(|shape| self.indexed[0] || shape.block[0] == 1)
    }
}

impl Tuned {
    /// `asked` is the launch as the user made it.
    #[inline]
    pub(crate) fn prepare(&self, asked: Shape, params: &mut Params) {
        for prepared in self.prepared {
            match *prepared {
                Prepared::Threads(axis) => params.push(asked.threads()[axis] as u32),
                Prepared::BlockDim(axis) => params.push(asked.block[axis]),
                Prepared::Reciprocal(formula) => push_reciprocal(formula, asked, params),
            }
        }
    }
}

fn push_reciprocal(formula: &[Step], asked: Shape, params: &mut Params) {
    let Reciprocal { multiplier, addend, shift } = Reciprocal::of_formula(formula, |input| match input {
        Input::Argument(ty, offset) => Const::new(ty, params.bits_from(offset as usize)),
        Input::BlockDim(axis) => Const::u32(asked.block[axis as usize]),
        Input::GridDim(axis) => Const::u32(asked.grid[axis as usize]),
    });
    for number in [multiplier, addend] {
        match number.ty().bits() {
            32 => params.push(number.bits() as u32),
            _ => params.push(number.bits() as u64),
        }
    }
    params.push(shift);
}

#[cfg(test)]
mod tests {
    use super::{Merging, Params, Shape, Traits, push_reciprocal, steps::*};

    #[test]
    fn a_merged_launch_covers_the_threads_and_adds_none_that_is_unguarded() {
        let traits = Traits {
            alignment: 256,
            warp_size: 32,
            architecture: None,
            multiprocessors: 132,
            threads_per_multiprocessor: 2048,
            shared_per_block: 0,
            works_at_once: false,
        };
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
            let shape = Merging { factors, indexed }.shape(asked, &traits);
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
        push_reciprocal(&[Input(Argument(I32, 8))], asked, &mut params);
        let threads = [Input(GridDim(Y)), Input(BlockDim(Z)), Apply(Binary(Mul(Wraps), 0, 1)), Apply(Convert(U64, 2))];
        push_reciprocal(&threads, asked, &mut params);
        assert_eq!([16, 20, 24].map(|at| params.get::<u32>(at)), [0x9249_2492, 0x9249_2492, 2]);
        assert_eq!((params.get(32), params.get(40), params.get(48)), (0x8888_8888_8888_8889u64, 0u64, 3u32));
        assert_eq!(params.size(), 52);
    }
}
