//! Answers the votes that only ask who is still there, wherever a fixed block provably arrives whole.
//!
//! The collectives start with such votes, so this leaves them only their fast paths.

use la_arena::ArenaMap;
use rustc_hash::FxHashSet;

use super::{
    clean_up,
    edit::{Substitution, new_let},
    provenance::Provenance,
    uniformity::Uniformity,
    waits,
};
use crate::ir::*;

/// A block whose size is a multiple of this has no partial warp on any device.
const WIDEST_WARP: u32 = 64;

/// Answers them, and cleans up.
pub(super) fn run(kernel: &mut Kernel) {
    let Some(threads) = kernel.options.block.map(|block| block.iter().product::<u32>()) else { return };
    let has_whole_warps = threads.is_multiple_of(WIDEST_WARP);
    let hoped_for = attended(kernel, has_whole_warps, &FxHashSet::default());
    if hoped_for.is_empty() {
        return;
    }
    // A loop that polls for a panic may end a thread. The slow paths have such loops too, so only those count that are
    // left once the votes are answered.
    let mut original = kernel.clone();
    answer(kernel, &hoped_for, threads);
    let polling = waits::loops_to_poll(kernel, &Provenance::of(kernel));
    if polling.is_empty() {
        return;
    }
    let answerable = attended(&original, has_whole_warps, &polling);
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

/// The results of the votes that every thread reaches together, to say yes.
fn attended(kernel: &Kernel, has_whole_warps: bool, polling: &FxHashSet<Label>) -> FxHashSet<Value> {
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
    let (uniformity, depths) = (Uniformity::of(kernel), ArenaMap::new());
    let mut walk = Walk { uniformity, polling, depths, reached_by_all: Vec::new() };
    walk.body(&kernel.body, 1, true);
    walk.reached_by_all.into_iter().filter(|result| votes.contains(result)).collect()
}

struct Walk<'a> {
    uniformity: Uniformity,
    /// The loops that end their thread when another has panicked.
    polling: &'a FxHashSet<Label>,
    /// How many labels enclose each one's body, counting the kernel's end as the first.
    depths: ArenaMap<Label, u32>,
    /// The results of effects.
    reached_by_all: Vec<Value>,
}

/// How threads that enter a body together leave it.
#[derive(Clone, Copy)]
struct Leaving {
    /// Whether they may go to different places.
    splits: bool,
    /// The depth of the outermost label that any may jump to.
    reach: u32,
}

/// The depth of the kernel's end.
const END: u32 = 0;

impl Walk<'_> {
    /// `depth` is what a label in it would have. `is_whole` says that all threads enter it together, or none does.
    fn body(&mut self, body: &Body, depth: u32, is_whole: bool) -> Leaving {
        let mut leaving = Leaving { splits: false, reach: depth };
        for stmt in &body.stmts {
            let is_whole = is_whole && !leaving.splits;
            leaving.add(match stmt.kind {
                // Inline PTX may end its thread.
                StmtKind::Effect { effect: Effect::Assembly { .. }, .. } => Leaving { splits: true, reach: END },
                StmtKind::Effect { result, .. } => {
                    self.reached_by_all.extend(result.filter(|_| is_whole));
                    continue;
                }
                StmtKind::Let(_) => continue,
                StmtKind::If { cond, ref body } => {
                    let is_uniform = self.uniformity.is_uniform(cond);
                    let taken = self.body(body, depth, is_whole && is_uniform);
                    Leaving { splits: taken.splits || !is_uniform, ..taken }
                }
                StmtKind::Block { label, ref body } => {
                    self.depths.insert(label, depth);
                    let inner = self.body(body, depth + 1, is_whole);
                    // If the block's end is the only way out, they all meet there.
                    Leaving { splits: inner.splits && inner.reach < depth, ..inner }
                }
            });
        }
        let exit = self.exit(&body.exit, depth, is_whole && !leaving.splits);
        leaving.add(exit);
        leaving
    }

    fn exit(&mut self, exit: &Exit, depth: u32, is_whole: bool) -> Leaving {
        let reach = match exit {
            Exit::Jump { label, .. } => self.depths[*label],
            Exit::Return | Exit::Panic { .. } => END,
            Exit::Unreachable => depth,
            Exit::Loop(inner) => {
                let before = self.reached_by_all.len();
                self.depths.insert(inner.label, depth);
                let mut leaving = self.body(&inner.body, depth + 1, is_whole);
                if self.polling.contains(&inner.label) {
                    leaving.add(Leaving { splits: true, reach: END });
                }
                // Whoever leaves in one iteration is missing from the start of the next.
                if leaving.splits {
                    self.reached_by_all.truncate(before);
                }
                return leaving;
            }
        };
        Leaving { splits: false, reach }
    }
}

impl Leaving {
    fn add(&mut self, other: Self) {
        *self = Self { splits: self.splits || other.splits, reach: self.reach.min(other.reach) };
    }
}
