//! Which loads and stores a thread gets to, as far as its index decides that.

use la_arena::ArenaMap;

use super::{Form, Symbol, Thread};
use crate::{ir::*, source::Loc};

/// A load or a store that is not atomic, as one thread makes it.
pub(crate) struct MemoryAccess {
    pub(crate) at: Loc,
    pub(crate) kind: Access,
    pub(crate) pointer: Value,
    pub(crate) address: Form,
    /// In bytes.
    pub(crate) size: u64,
    pub(crate) reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Never,
    /// It depends on data, or on the thread in a way that has no form.
    Unknown,
    /// Only the launch's arguments and edges, such as `i < n`, can keep the thread away.
    Usually,
}

impl Thread<'_> {
    /// In the order of the text, so that every thread lists the same ones.
    pub(crate) fn accesses(&self) -> Vec<MemoryAccess> {
        let mut walk = Walk { thread: self, accesses: Vec::new(), arrivals: ArenaMap::new() };
        walk.body(&self.addresses.kernel.body, Reach::Usually);
        walk.accesses
    }

    /// Whether the thread finds `cond` to be `wanted`.
    fn finds(&self, cond: Value, wanted: bool) -> Reach {
        if let Some(constant) = self.constant(cond) {
            return if constant.is_true() == wanted { Reach::Usually } else { Reach::Never };
        }
        match self.addresses.kernel.def(cond) {
            Def::Op(Op::Unary(Unary::Not, a)) => self.finds(a, !wanted),
            Def::Op(Op::Binary(op @ (Binary::And | Binary::Or), a, b)) => {
                let (a, b) = (self.finds(a, wanted), self.finds(b, wanted));
                if (op == Binary::And) == wanted { a.min(b) } else { a.max(b) }
            }
            _ if self.addresses.uniformity.is_uniform(cond) => Reach::Usually,
            Def::Op(Op::Compare(test, a, b)) => match if wanted { test } else { test.negated() } {
                Compare::Lt => self.finds_below(a, b, 0),
                Compare::Le => self.finds_below(a, b, 1),
                Compare::Gt => self.finds_below(b, a, 0),
                Compare::Ge => self.finds_below(b, a, 1),
                Compare::Eq | Compare::Ne => Reach::Unknown,
            },
            _ => Reach::Unknown,
        }
    }

    /// Whether the thread finds that `a < b + slack`.
    fn finds_below(&self, a: Value, b: Value, slack: i128) -> Reach {
        let Some(excess) = self.form(a).minus(&self.form(b)).filter(|excess| self.addresses.is_common(excess)) else {
            // A loop with a step works out its number of trips first, which has no form and is an edge all the same.
            let is_edge = |counter, end| self.addresses.is_counter(counter) && !self.addresses.is_from_data(end);
            return if is_edge(a, b) || is_edge(b, a) { Reach::Usually } else { Reach::Unknown };
        };
        let is_natural = |symbol| match symbol {
            Symbol::Value(value) | Symbol::Progress(value) => !self.addresses.kernel.ty(value).is_signed(),
            Symbol::Trips(_) => true,
        };
        let only_grows = excess.terms().all(|(_, factor)| factor > 0) && excess.symbols().all(is_natural);
        if only_grows && excess.constant() >= slack { Reach::Never } else { Reach::Usually }
    }
}

struct Walk<'a> {
    thread: &'a Thread<'a>,
    accesses: Vec<MemoryAccess>,
    /// The likeliest jump to each label so far.
    arrivals: ArenaMap<Label, Reach>,
}

impl Walk<'_> {
    fn body(&mut self, body: &Body, mut reach: Reach) {
        let kernel = self.thread.addresses.kernel;
        for stmt in &body.stmts {
            let mut note = |kind, pointer, value| {
                let (address, size) = (self.thread.form(pointer), kernel.ty(value).size());
                self.accesses.push(MemoryAccess { at: stmt.at, kind, pointer, address, size, reach });
            };
            match stmt.kind {
                StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(value) } => {
                    note(Access::Read, address, value);
                }
                StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } => {
                    note(Access::Write, address, value);
                }
                StmtKind::Let(_) | StmtKind::Effect { .. } => {}
                // A launch that works passes its checks.
                StmtKind::If { ref body, .. } if matches!(body.exit, Exit::Panic { .. }) && body.stmts.is_empty() => {}
                StmtKind::If { cond, ref body } => {
                    self.body(body, reach.min(self.thread.finds(cond, true)));
                    reach = reach.min(self.thread.finds(cond, false));
                }
                StmtKind::Block { label, ref body } => {
                    self.body(body, reach);
                    if has_other_exit(label, body) {
                        reach = self.arrivals.get(label).copied().unwrap_or(Reach::Never);
                    }
                }
            }
        }
        match &body.exit {
            Exit::Jump { label, .. } => {
                let likeliest = self.arrivals.entry(*label).or_insert(reach);
                *likeliest = reach.max(*likeliest);
            }
            Exit::Loop(inner) => self.body(&inner.body, reach),
            Exit::Return | Exit::Panic { .. } | Exit::Unreachable => {}
        }
    }
}

/// Whether a thread that does not panic can enter this block and miss its end.
fn has_other_exit(label: Label, body: &Body) -> bool {
    let (mut inside, mut found) = (vec![label], false);
    body.walk(&mut |body| {
        inside.extend(body.stmts.iter().filter_map(|stmt| match stmt.kind {
            StmtKind::Block { label, .. } => Some(label),
            _ => None,
        }));
        match &body.exit {
            Exit::Loop(inner) => inside.push(inner.label),
            Exit::Jump { label, .. } => found |= !inside.contains(label),
            Exit::Return => found = true,
            Exit::Panic { .. } | Exit::Unreachable => {}
        }
    });
    found
}
