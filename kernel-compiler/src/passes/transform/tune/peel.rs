//! Unrolls short loops wholly, so that their accesses can be compared with each other.

use super::copy::{Cloner, clone_label};
use crate::{
    analysis::{
        loops::trip_count,
        provenance::{Origin, Provenance},
    },
    ir::*,
    passes::transform::cleanup::clean_up,
};

/// The most neighbouring elements that one vectorised access holds, which is its size in bytes.
const MOST_NEIGHBOURS: u64 = 16;

/// Unrolls short loops, inner ones first, for as long as the kernel stays within `budget` statements.
pub(super) fn run(kernel: &mut Kernel, budget: usize) {
    loop {
        let (mut room, mut changed) = (budget.saturating_sub(kernel.body.size()), false);
        let mut root = std::mem::take(&mut kernel.body);
        root.walk_mut(&mut |body| {
            let Exit::Loop(inner) = &mut body.exit else { return };
            let size = inner.body.size();
            if !inner.body.has_loop()
                && matches!(inner.unroll, Unroll::Auto | Unroll::Full)
                && let Some(trips) = trip_count(kernel, inner, (room / size) as u64)
                && let Some(rest) = room.checked_sub(trips as usize * size)
            {
                body.stmts.extend(unrolled(kernel, inner, trips));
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

/// Unrolls only the innermost loops that the back end is to unroll anyway, and that could fill one vectorised access of
/// a buffer.
pub(super) fn run_on_neighbours(kernel: &mut Kernel) {
    let (provenance, mut root) = (Provenance::of(kernel), std::mem::take(&mut kernel.body));
    let is_of_buffer = |effect| match effect {
        Effect::Load { address, .. } | Effect::Store { address, .. } => {
            matches!(provenance.origins(address).single(), Some(Origin::Buffer(_)))
        }
        _ => false,
    };
    root.walk_mut(&mut |body| {
        if let Exit::Loop(inner) = &mut body.exit
            && inner.unroll == Unroll::Full
            && !inner.body.has_loop()
            && inner.body.any_effect(is_of_buffer)
            && let Some(trips) = trip_count(kernel, inner, MOST_NEIGHBOURS + 1)
        {
            body.stmts.extend(unrolled(kernel, inner, trips));
        }
    });
    kernel.body = root;
}

fn unrolled(kernel: &mut Kernel, inner: &mut Loop, trips: u64) -> Vec<Stmt> {
    inner.unroll = Unroll::By(1);
    // One more finds the loop's end, so that the rest of it is dead. If it is not, it is still right.
    (0..=trips).map(|_| peel(kernel, inner)).collect()
}

/// Makes a loop's first iteration a block, after which the loop starts with the second.
fn peel(kernel: &mut Kernel, inner: &mut Loop) -> Stmt {
    let (label, mut copy) = (clone_label(kernel, inner.label), Cloner::default());
    copy.labels.insert(inner.label, label);
    let init = std::mem::replace(&mut inner.init, kernel.labels[label].params.clone());
    copy.values.extend(kernel.labels[inner.label].params.iter().copied().zip(init));
    let body = copy.body(kernel, &inner.body);
    kernel.new_stmt(StmtKind::Block { label, body }, inner.at)
}
