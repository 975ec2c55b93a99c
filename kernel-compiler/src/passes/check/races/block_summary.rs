//! Which parts of a kernel a trace can step over when it does not know the way through them.

use la_arena::ArenaMap;

use crate::ir::*;

pub(super) struct BlockSummaries {
    /// The blocks that are left only at their end, or by a panic.
    closed: ArenaMap<Label, Inside>,
    used: ArenaMap<Value, ()>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Inside {
    /// The block only computes values.
    Pure,
    /// The block has effects, but none that orders accesses.
    Quiet,
    MayOrder,
}

/// What a body can do.
struct Summary {
    inside: Inside,
    returns: bool,
    /// The labels outside the body that it jumps to.
    targets: Vec<Label>,
}

impl BlockSummaries {
    pub(super) fn of(kernel: &Kernel) -> Self {
        let mut summaries = Self { closed: ArenaMap::new(), used: kernel.used_values() };
        summaries.summarise(&kernel.body);
        summaries
    }

    /// Tells what a block holds, if every thread that enters it comes to its end.
    pub(super) fn closed(&self, block: Label) -> Option<Inside> {
        self.closed.get(block).copied()
    }

    pub(super) fn may_order(&self, effect: Effect, result: Option<Value>) -> bool {
        match effect {
            Effect::Barrier | Effect::Count(_) | Effect::WarpBarrier | Effect::Fence(_) | Effect::Assembly { .. } => {
                true
            }
            Effect::Atomic { order, .. } => {
                order != MemoryOrder::Relaxed || result.is_some_and(|result| self.used.contains_idx(result))
            }
            Effect::Load { .. }
            | Effect::Store { .. }
            | Effect::Ballot(_)
            | Effect::Shuffle { .. }
            | Effect::Expect(_) => false,
        }
    }

    fn summarise(&mut self, body: &Body) -> Summary {
        let mut summary = Summary { inside: Inside::Pure, returns: false, targets: Vec::new() };
        for stmt in &body.stmts {
            match stmt.kind {
                StmtKind::Effect { effect, result } if self.may_order(effect, result) => {
                    summary.inside = Inside::MayOrder;
                }
                StmtKind::Effect { .. } => summary.inside = summary.inside.max(Inside::Quiet),
                StmtKind::Let(_) => {}
                StmtKind::If { ref body, .. } => summary.add(self.summarise(body)),
                StmtKind::Block { label, ref body } => {
                    let inner = self.summarise(body).without(label);
                    if !inner.returns && inner.targets.is_empty() {
                        self.closed.insert(label, inner.inside);
                    }
                    summary.add(inner);
                }
            }
        }
        match &body.exit {
            Exit::Jump { label, .. } => summary.targets.push(*label),
            Exit::Loop(inner) => summary.add(self.summarise(&inner.body).without(inner.label)),
            Exit::Return => summary.returns = true,
            Exit::Panic { .. } | Exit::Unreachable => {}
        }
        summary
    }
}

impl Summary {
    fn add(&mut self, other: Self) {
        self.inside = self.inside.max(other.inside);
        self.returns |= other.returns;
        self.targets.extend(other.targets);
    }

    fn without(mut self, label: Label) -> Self {
        self.targets.retain(|&target| target != label);
        self
    }
}
