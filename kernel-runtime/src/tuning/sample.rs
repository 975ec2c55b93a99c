//! Counts what a launch's threads would do in each variant, by running its skeleton for a few of them.

use std::array;

use kernel_abi::skeleton::{Sample, Work};

use super::{Problem, candidate::Candidate, push_prepared};
use crate::code::{VariantId, launch_facts};

/// The sampled blocks, as shares of the grid along each axis. They are away from its edges, and on both sides of its
/// diagonals.
const SAMPLES: [[f32; 3]; 2] = [[0.61, 0.29, 0.43], [0.37, 0.73, 0.59]];

impl Problem<'_> {
    /// Gives the work of one of the GPU's threads in each of these variants, the last of which is untuned.
    pub(super) fn works(&self, variant_ids: &[VariantId]) -> Vec<Work> {
        let works = Vec::from_iter(variant_ids.iter().map(|&variant_id| self.work(variant_id)));
        let (Some(&untuned), true) = (works.last(), works.iter().any(|it| it.is_guess)) else { return works };
        // Each variant's guessed loops cover another amount of the data, although all variants move the same bytes.
        let like_untuned = |(&variant_id, own): (&VariantId, Work)| {
            let (merged, mut work) = (self.code.merged_threads(variant_id) as f32, Work::default());
            work.add(own, merged * untuned.bytes.max(1.0) / own.bytes.max(1.0));
            work
        };
        variant_ids.iter().zip(works).map(like_untuned).collect()
    }

    fn work(&self, variant_id: VariantId) -> Work {
        let (properties, mut params) = (&self.engine.properties, self.params.clone());
        let shape = self.shape(Candidate { variant_id, block: None }).unwrap_or(self.asked);
        if let VariantId::Tuned(index) = variant_id {
            push_prepared(&self.code.tuned[index].prepared, self.asked, properties.warp_size, &mut params);
        }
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
