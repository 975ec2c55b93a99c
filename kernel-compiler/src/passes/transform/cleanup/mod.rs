//! Removes the cost of abstraction: iterators, closures, `Option` and `&mut` helpers become plain loops and values.
//!
//! Each pass does one thing and leaves the debris to the others. None copies an effect or moves one past another,
//! and none deletes a loop that can be reached and can repeat.

mod algebra;
mod dead_code;
mod displacement;
mod flatten;
mod forward_stores;
mod if_conversion;
mod jump_threading;
mod known_conditions;
mod promote;
mod redundant_params;
mod simplify;

pub(super) use self::{
    algebra::{Simpler, simplified},
    dead_code::run as remove_dead_code,
    displacement::{Displacement, is_measured},
    simplify::load_constant,
};
use crate::ir::Kernel;

/// A pass's name, and the pass, which tells whether it changed anything.
type Pass = (&'static str, fn(&mut Kernel) -> bool);

const PASSES: [Pass; 6] = [
    ("flatten", flatten::run),
    ("promote", promote::run),
    ("redundant_params", redundant_params::run),
    ("simplify", simplify::run),
    ("dead_code", dead_code::run),
    ("jump_threading", jump_threading::run),
];

/// The passes that run only when the others have nothing left to do. The first is for what `promote` leaves, and the
/// second must wait because a branch that has become a select cannot be threaded.
const LATE_PASSES: [Pass; 2] = [("forward_stores", forward_stores::run), ("if_conversion", if_conversion::run)];

/// The most rounds of all passes. Kernels need about five. The IR is right after any pass, so stopping early only
/// leaves it less clean.
const MAX_ROUNDS: usize = 64;

/// Runs the passes until none finds anything to do.
pub fn clean_up(kernel: &mut Kernel) {
    clean_up_observed(kernel, |_, _| {});
}

/// Runs [`clean_up`], and shows `observe` the name of each pass that changes the kernel, and the result.
pub fn clean_up_observed(kernel: &mut Kernel, mut observe: impl FnMut(&str, &Kernel)) {
    let mut run = |(name, pass): Pass| {
        let changed = pass(kernel);
        if changed {
            observe(name, kernel);
        }
        changed
    };
    let mut idle = 0;
    for pass in PASSES.into_iter().cycle().take(MAX_ROUNDS * PASSES.len()) {
        idle = if run(pass) { 0 } else { idle + 1 };
        if idle == PASSES.len() {
            if !LATE_PASSES.into_iter().any(&mut run) {
                break;
            }
            idle = 0;
        }
    }
}

/// Finds one of the passes of [`clean_up`] by its name, for a test that runs it alone.
pub fn clean_up_pass(name: &str) -> Option<fn(&mut Kernel) -> bool> {
    PASSES.into_iter().chain(LATE_PASSES).find(|pass| pass.0 == name).map(|pass| pass.1)
}
