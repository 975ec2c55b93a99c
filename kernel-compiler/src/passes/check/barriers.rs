//! Refuses a barrier or a warp operation at which threads would wait in vain because of their index.

use rustc_hash::FxHashSet;

use super::error::PassError;
use crate::{
    analysis::{
        block_shape::NARROWEST_WARP,
        lane_values::Warp,
        uniformity::{Uniformity, branches::Branches},
    },
    ir::*,
};

pub(in crate::passes) fn errors(kernel: &Kernel) -> Vec<PassError> {
    let uniformity = Uniformity::of(kernel);
    let errors = divergent_barriers(&uniformity);
    if errors.is_empty() { Vec::from_iter(split_warp(kernel, &uniformity)) } else { errors }
}

/// Gives an error for each barrier that threads reach or skip by their index.
fn divergent_barriers(uniformity: &Uniformity) -> Vec<PassError> {
    let mut reported = FxHashSet::default();
    (uniformity.barrier_branches().iter().rev())
        .filter(|branch| !branch.others_end && uniformity.depends_on_index(branch.cond))
        .filter(|branch| reported.insert(branch.barrier))
        .map(|branch| PassError::DivergentBarrier { at: branch.barrier, cause: branch.at })
        .collect()
}

/// Finds the first branch that sends lanes of one warp to different warp operations, or to one and to a barrier.
fn split_warp(kernel: &Kernel, uniformity: &Uniformity) -> Option<PassError> {
    if !kernel.body.any_effect(is_warp_operation) {
        return None;
    }
    let mut suspects = Branches::of(kernel, |effect| effect.is_barrier() || is_warp_operation(effect)).barrier_branches;
    suspects.retain(|branch| branch.both_wait && uniformity.depends_on_index(branch.cond));
    if suspects.is_empty() {
        return None;
    }
    let mut warps = Vec::from_iter(Warp::all(kernel, NARROWEST_WARP));
    let split = suspects.iter().rfind(|branch| warps.iter_mut().any(|warp| warp.lanes(branch.cond).differ()))?;
    Some(PassError::SplitWarp { at: split.barrier, cause: split.at })
}

fn is_warp_operation(effect: Effect) -> bool {
    matches!(effect, Effect::WarpBarrier | Effect::Ballot(_) | Effect::Shuffle { .. })
}
