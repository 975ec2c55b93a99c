//! Folds the votes that only count the threads still running, wherever a fixed block provably arrives whole.
//!
//! The collectives start with such votes, so this leaves them only their fast paths.

use rustc_hash::FxHashSet;

use super::{
    cleanup::clean_up,
    edit::{Substitution, new_let},
};
use crate::{
    analysis::{block_shape::WIDEST_WARP, convergence::reached_by_whole_block, provenance::Provenance, wait_loops},
    ir::*,
};

/// Replaces those votes with their known results, and cleans up.
pub(in crate::passes) fn run(kernel: &mut Kernel) {
    let Some(threads) = kernel.options.block.map(|block| block.iter().product::<u32>()) else { return };
    let has_whole_warps = threads.is_multiple_of(WIDEST_WARP);
    let hoped_for = unanimous_votes(kernel, has_whole_warps, &FxHashSet::default());
    if hoped_for.is_empty() {
        return;
    }
    // A loop that polls for a panic may end a thread. The slow paths have such loops too, so only those count that are
    // left once the votes are answered.
    let mut original = kernel.clone();
    answer(kernel, &hoped_for, threads);
    let polling = wait_loops::loops_to_poll(kernel, &Provenance::of(kernel));
    if polling.is_empty() {
        return;
    }
    let answerable = unanimous_votes(&original, has_whole_warps, &polling);
    if answerable != hoped_for {
        answer(&mut original, &answerable, threads);
        *kernel = original;
    }
}

fn answer(kernel: &mut Kernel, answerable: &FxHashSet<Value>, threads: u32) {
    let (mut answers, mut root) = (Substitution::default(), std::mem::take(&mut kernel.body));
    root.walk_mut(&mut |body| {
        for stmt in std::mem::take(&mut body.stmts) {
            match stmt.kind {
                StmtKind::Effect { effect: Effect::Count(_), result: Some(count) } if answerable.contains(&count) => {
                    body.stmts.push(Stmt { kind: StmtKind::Effect { effect: Effect::Barrier, result: None }, ..stmt });
                    answers.insert(count, kernel.constant(Const::u32(threads)));
                }
                StmtKind::Effect { result: Some(lanes), .. } if answerable.contains(&lanes) => {
                    let (width, size) = (kernel.constant(Const::u32(u64::BITS)), kernel.builtin(Builtin::WarpSize));
                    let ones = kernel.constant(Const::u64(u64::MAX));
                    let (spare, first) =
                        new_let(kernel, Op::Binary(Binary::Sub(Overflow::Wraps), width, size), stmt.at);
                    let (every_lane, second) = new_let(kernel, Op::Binary(Binary::Shr, ones, spare), stmt.at);
                    body.stmts.extend([first, second]);
                    answers.insert(lanes, every_lane);
                }
                _ => body.stmts.push(stmt),
            }
        }
    });
    kernel.body = root;
    if answers.apply(kernel) {
        clean_up(kernel);
    }
}

/// Finds the results of the votes that every thread reaches together, and in which all vote true.
fn unanimous_votes(kernel: &Kernel, has_whole_warps: bool, polling: &FxHashSet<Label>) -> FxHashSet<Value> {
    let mut votes = FxHashSet::default();
    kernel.body.for_each_stmt(&mut |stmt| {
        if let StmtKind::Effect { effect: effect @ (Effect::Count(vote) | Effect::Ballot(vote)), result } = stmt.kind
            && kernel.as_const(vote).is_some_and(Const::is_true)
            && (has_whole_warps || effect.is_barrier())
        {
            votes.extend(result);
        }
    });
    if votes.is_empty() {
        return votes;
    }
    reached_by_whole_block(kernel, polling).into_iter().filter(|result| votes.contains(result)).collect()
}
