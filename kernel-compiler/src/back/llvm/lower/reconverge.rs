//! Finds where a warp must be told to come together again after a branch or a loop that has a check in it.
//!
//! NVIDIA's assembler gives such a region one meeting point, on the way out that has the most code. If the kernel ends
//! soon after, that is the panic path. The lanes then run the kernel's end in as many groups as they left the region in,
//! and its stores are not coalesced.

use crate::{analysis::uniformity::Uniformity, ir::*};

/// Finds the block after which a warp barrier goes. The kernel must have no loop that waits for another thread.
pub(super) fn block(kernel: &Kernel) -> Option<Label> {
    // A lane that misses the barrier must have nothing to wait for before it ends, which releases the others.
    let is_safe = !kernel.body.any_effect(Effect::is_convergent);
    (is_safe && kernel.body.can_panic()).then(|| last_block(&kernel.body, &Uniformity::of(kernel)))?
}

/// Finds the last block that can panic and that lanes may leave at different times, outside any other block or loop.
fn last_block(body: &Body, uniformity: &Uniformity) -> Option<Label> {
    body.stmts.iter().rev().find_map(|stmt| match &stmt.kind {
        StmtKind::If { body, .. } => last_block(body, uniformity),
        StmtKind::Block { label, body } => {
            (body.can_panic() && body.is_left_only_by(*label) && uniformity.may_diverge_in(body)).then_some(*label)
        }
        StmtKind::Let(_) | StmtKind::Effect { .. } => None,
    })
}
