//! Folds the votes that only count the threads still running, wherever a fixed block or one of its warps provably
//! arrives whole.
//!
//! The collectives start with such votes, so this leaves them only their fast paths.

use rustc_hash::FxHashSet;

use super::{
    cleanup::clean_up,
    edit::{Substitution, new_let},
};
use crate::{
    analysis::{
        block_shape::{NARROWEST_WARP, WIDEST_WARP},
        convergence::reached_by_all,
        provenance::Provenance,
        uniformity::Uniformity,
        wait_loops,
    },
    ir::*,
};

/// The threads that must arrive together.
#[derive(Clone, Copy)]
enum Group {
    Block,
    /// A warp of [`NARROWEST_WARP`] lanes.
    Warp,
}

/// Replaces the votes that the whole block reaches with their known results, and cleans up.
pub(in crate::passes) fn run(kernel: &mut Kernel) {
    fold(kernel, Group::Block);
}

/// Does the same for the votes that a whole warp reaches, on a target whose warps have [`NARROWEST_WARP`] lanes. A
/// `return` or a check that depends only on the warp's number then costs no vote. It gives `None` if no vote is left.
pub(in crate::passes) fn run_in_warps(kernel: &Kernel) -> Option<Kernel> {
    let has_votes = kernel.options.block.is_some() && kernel.body.any_effect(|it| matches!(it, Effect::Ballot(_)));
    let mut kernel = has_votes.then(|| kernel.clone())?;
    fold(&mut kernel, Group::Warp);
    Some(kernel)
}

fn fold(kernel: &mut Kernel, group: Group) {
    let Some(threads) = kernel.options.block.map(|block| block.iter().product::<u32>()) else { return };
    let hoped_for = unanimous_votes(kernel, group, threads, &FxHashSet::default());
    if hoped_for.is_empty() {
        return;
    }
    // A loop that polls for a panic may end a thread. The slow paths have such loops too, so only those count that are
    // left once the votes are answered.
    let mut original = kernel.clone();
    answer(kernel, group, &hoped_for, threads);
    let polling = wait_loops::loops_to_poll(kernel, &Provenance::of(kernel));
    if polling.is_empty() {
        return;
    }
    let answerable = unanimous_votes(&original, group, threads, &polling);
    if answerable != hoped_for {
        answer(&mut original, group, &answerable, threads);
        *kernel = original;
    }
}

fn answer(kernel: &mut Kernel, group: Group, answerable: &FxHashSet<Value>, threads: u32) {
    // NVIDIA's assembler cannot tell that a check leaves the warp whole. Without a barrier in the vote's place, it would
    // test before each run of shuffles whether the lanes are together, and write a second copy for when they are not.
    let needs_barrier = matches!(group, Group::Warp) && kernel.body.can_panic();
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
                    let kind = StmtKind::Effect { effect: Effect::WarpBarrier, result: None };
                    body.stmts.extend(needs_barrier.then_some(Stmt { kind, ..stmt }));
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
fn unanimous_votes(kernel: &Kernel, group: Group, threads: u32, polling: &FxHashSet<Label>) -> FxHashSet<Value> {
    let is_answerable = |effect: Effect| match group {
        Group::Block => effect.is_barrier() || threads.is_multiple_of(WIDEST_WARP),
        Group::Warp => !effect.is_barrier() && threads.is_multiple_of(NARROWEST_WARP),
    };
    let mut votes = FxHashSet::default();
    kernel.body.for_each_stmt(&mut |stmt| {
        if let StmtKind::Effect { effect: effect @ (Effect::Count(vote) | Effect::Ballot(vote)), result } = stmt.kind
            && kernel.as_const(vote).is_some_and(Const::is_true)
            && is_answerable(effect)
        {
            votes.extend(result);
        }
    });
    if votes.is_empty() {
        return votes;
    }
    let uniformity = match group {
        Group::Block => Uniformity::of(kernel),
        Group::Warp => Uniformity::within_warps(kernel),
    };
    reached_by_all(kernel, uniformity, polling).into_iter().filter(|result| votes.contains(result)).collect()
}
