//! Finds the effects that all the threads of a block, or of a warp, provably reach together.

use la_arena::ArenaMap;
use rustc_hash::FxHashSet;

use super::uniformity::Uniformity;
use crate::ir::*;

/// Lists the results of the effects that a whole group of threads reaches together, if any of them does. The group is
/// the one that `uniformity` describes. The `polling` loops end their thread when another has panicked.
pub(crate) fn reached_by_all(kernel: &Kernel, uniformity: Uniformity, polling: &FxHashSet<Label>) -> Vec<Value> {
    let mut walk = Walk { kernel, uniformity, polling, depths: ArenaMap::new(), reached_by_all: Vec::new() };
    walk.body(&kernel.body, 1, true);
    walk.reached_by_all
}

struct Walk<'a> {
    kernel: &'a Kernel,
    uniformity: Uniformity,
    /// The loops that end their thread when another has panicked.
    polling: &'a FxHashSet<Label>,
    /// The number of labels that enclose each label's body, counting the kernel's end as the first.
    depths: ArenaMap<Label, u32>,
    /// The results of the effects that the whole group reaches together.
    reached_by_all: Vec<Value>,
}

/// How threads that enter a body together leave it.
#[derive(Clone, Copy)]
struct Leaving {
    /// Whether the threads may go to different places.
    splits: bool,
    /// The depth of the outermost label that any may jump to.
    reach: u32,
}

/// The depth of the kernel's end.
const END: u32 = 0;

impl Walk<'_> {
    /// Follows a body, in which a label would have the given `depth`. `is_whole` says that all threads enter it
    /// together, or none does.
    fn body(&mut self, body: &Body, depth: u32, is_whole: bool) -> Leaving {
        let mut leaving = Leaving { splits: false, reach: depth };
        for stmt in &body.stmts {
            let is_whole = is_whole && !leaving.splits;
            leaving.add(match stmt.kind {
                // Inline PTX may end its thread, unless it is pure.
                StmtKind::Effect { effect: Effect::Assembly { id, .. }, .. }
                    if self.kernel.assemblies[id].reach != AssemblyReach::Pure =>
                {
                    Leaving { splits: true, reach: END }
                }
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
