//! Unrolls short loops wholly, so that their accesses can be compared with each other.

use crate::{ir::*, passes::transform::unroll};

/// Unrolls short loops for as long as the kernel stays within `budget` statements.
pub(super) fn run(kernel: &mut Kernel, budget: usize) {
    let room = budget.saturating_sub(kernel.body.size());
    unroll::short_loops(kernel, room, room);
}

/// Unrolls the short loops that the back end would unroll anyway.
pub(super) fn run_on_neighbours(kernel: &mut Kernel) {
    unroll::short_loops(kernel, unroll::MAX_JOINED_NEST, usize::MAX);
}
