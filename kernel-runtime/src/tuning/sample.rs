//! Counts what a launch's threads would do in each variant, by running its skeleton for a few of them.

use std::array;

use kernel_abi::skeleton::{Sample, Work};

use super::{Problem, candidate::Candidate, push_prepared};
use crate::code::{VariantId, launch_facts};

/// The sampled blocks, as shares of the grid along each axis. They are away from its edges, and on both sides of its
/// diagonals.
const SAMPLES: [[f32; 3]; 2] = [[0.61, 0.29, 0.43], [0.37, 0.73, 0.59]];

/// The most that an unmerged variant's instructions are taken to exceed another's, since LLVM unrolls and folds much of
/// what our passes have left. It is fitted, as the cost model's constants are.
const MOST_SURPLUS: f32 = 1.3;

impl Problem<'_> {
    /// Gives the work of one of the GPU's threads in each of these variants, the last of which is untuned.
    pub(super) fn works(&self, variant_ids: &[VariantId]) -> Vec<Work> {
        let mut works = Vec::from_iter(variant_ids.iter().map(|&variant_id| self.work(variant_id)));
        let merged = Vec::from_iter(variant_ids.iter().map(|&variant_id| self.code.merged_threads(variant_id) as f32));
        if let Some(&untuned) = works.last() {
            works.iter_mut().zip(&merged).for_each(|(work, &merged)| *work = comparable(*work, merged, untuned));
        }
        let is_unmerged = |&(_, &merged): &(_, &f32)| merged == 1.0;
        let mut unmerged = Vec::from_iter(works.iter_mut().zip(&merged).filter(is_unmerged).map(|it| it.0));
        let fewest = unmerged.iter().map(|it| it.instructions).fold(f32::INFINITY, f32::min);
        unmerged.iter_mut().for_each(|it| it.instructions = it.instructions.min(fewest * MOST_SURPLUS));
        works
    }

    fn work(&self, variant_id: VariantId) -> Work {
        let (properties, mut params) = (&self.engine.properties, self.params.clone());
        let shape = self.shape(Candidate { variant_id, block: None }).unwrap_or(self.asked);
        push_prepared(self.code.prepared(variant_id), self.asked, properties.warp_size, &mut params);
        let launch = launch_facts(&params, shape, properties.warp_size);
        let works = SAMPLES.map(|shares| {
            let at = |sizes: [u32; 3]| array::from_fn(|axis| (sizes[axis] as f32 * shares[axis]) as u32);
            let [x, y, z]: [u32; 3] = at(shape.block);
            let thread_idx = [x - x % properties.warp_size, y, z];
            let sample = Sample { architecture: properties.architecture, block_idx: at(shape.grid), thread_idx };
            self.code.variant(variant_id).skeleton.run(&launch, sample)
        });
        // Where threads differ, as in a triangular matrix, the busy ones decide.
        works.into_iter().max_by(|a, b| a.instructions.total_cmp(&b.instructions)).unwrap_or_default()
    }
}

/// Makes a variant's counts cover as much of the data as `merged` untuned threads do, where they rest on a guess.
fn comparable(own: Work, merged: f32, untuned: Work) -> Work {
    let mut work = Work::default();
    match (own.is_guess, untuned.is_guess) {
        (false, false) => return own,
        // A guessed iteration is worth more in a batched loop, but all variants move the same bytes.
        (_, true) => work.add(own, merged * untuned.bytes.max(1.0) / own.bytes.max(1.0)),
        (true, false) => work.add(untuned, merged),
    }
    work
}
