//! Unrolls short loops wholly, so that their accesses can be compared with each other.

use super::{
    copy::{Copy, like},
    size_of,
};
use crate::{
    ir::*,
    passes::{clean_up, unroll::trip_count},
};

/// Inner loops first, for as long as the kernel stays within `budget` statements.
pub(super) fn run(kernel: &mut Kernel, budget: usize) {
    loop {
        let (mut room, mut changed) = (budget.saturating_sub(size_of(&kernel.body)), false);
        let mut root = std::mem::take(&mut kernel.body);
        root.walk_mut(&mut |body| {
            let Exit::Loop(inner) = &mut body.exit else { return };
            let size = size_of(&inner.body);
            let is_innermost = !super::any_exit(&inner.body, |exit| matches!(exit, Exit::Loop(_)));
            if is_innermost
                && matches!(inner.unroll, Unroll::Auto | Unroll::Full)
                && let Some(trips) = trip_count(kernel, inner, (room / size) as u64)
                && let Some(rest) = room.checked_sub(trips as usize * size)
            {
                // One more finds the loop's end, so that the rest of it is dead. If it is not, it is still right.
                body.stmts.extend((0..=trips).map(|_| peel(kernel, inner)));
                inner.unroll = Unroll::By(1);
                (room, changed) = (rest, true);
            }
        });
        kernel.body = root;
        if !changed {
            return;
        }
        clean_up(kernel);
    }
}

/// The first iteration, as a block after which the loop starts with the second.
fn peel(kernel: &mut Kernel, inner: &mut Loop) -> Stmt {
    let (label, mut copy) = (like(kernel, inner.label), Copy::default());
    copy.labels.insert(inner.label, label);
    let init = std::mem::replace(&mut inner.init, kernel.labels[label].params.clone());
    copy.values.extend(kernel.labels[inner.label].params.iter().copied().zip(init));
    Stmt { kind: StmtKind::Block { label, body: copy.body(kernel, &inner.body) }, at: inner.at }
}
