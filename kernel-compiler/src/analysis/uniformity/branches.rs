//! What each branch decides: which barrier comes next, and which values the enclosing labels receive.
//!
//! It walks backwards with a summary of what lies ahead. A branch decides whatever its two arms' summaries disagree on.

use std::collections::BTreeSet;

use la_arena::ArenaMap;
use rustc_hash::FxHashSet;

use crate::{ir::*, source::Loc};

#[derive(Default)]
pub(crate) struct Branches {
    /// Pairs of a condition and a label parameter whose value that condition chooses.
    pub(crate) decisions: Vec<(Value, Value)>,
    /// The branches that decide which barrier is next, in the reverse order of the text.
    pub(crate) barrier_branches: Vec<BarrierBranch>,
}

/// A branch whose arms do not lead to the same barrier.
#[derive(Debug)]
pub(crate) struct BarrierBranch {
    pub(crate) cond: Value,
    pub(crate) at: Loc,
    /// The place of a barrier that one arm may reach and the other may miss.
    pub(crate) barrier: Loc,
    /// Whether one arm ends its threads on a path of their own. If it only skips barriers, to do the work that
    /// follows them, it is the mistake of a barrier inside a condition.
    pub(crate) others_end: bool,
    /// Whether each arm leads to a barrier, so that they would wait for each other at different ones.
    pub(crate) both_wait: bool,
}

impl Branches {
    /// Follows a kernel, and takes for a barrier each effect that `is_barrier` accepts.
    pub(crate) fn of(kernel: &Kernel, is_barrier: fn(Effect) -> bool) -> Self {
        let mut walk = Walk { kernel, is_barrier, found: Self::default(), at_label: ArenaMap::new(), points: 0 };
        walk.body(&kernel.body);
        walk.found
    }
}

/// A barrier, a branch or the start of a loop. One that is earlier in the text, or inside the loop, has a greater
/// number.
type Point = u32;

#[derive(Clone, Default)]
struct Ahead {
    /// The barrier that comes next, or the point that will choose it; and the place of a barrier that may be chosen.
    barrier: Option<(Point, Loc)>,
    writes: bool,
    /// The enclosing blocks within reach that are followed by writes.
    rejoins: BTreeSet<Label>,
    /// The blocks among `rejoins` that can be reached by way of a barrier.
    rejoins_past_barrier: BTreeSet<Label>,
    /// The next argument of each parameter of the enclosing labels within reach.
    arguments: Vec<(Value, Argument)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    Is(Value),
    ChosenAt(Point),
}

impl Ahead {
    fn put_barrier_first(&mut self, point: Point, at: Loc) {
        self.barrier = Some((point, at));
        self.rejoins_past_barrier = self.rejoins.clone();
    }

    /// Adds the other way to go from `point`, and shows `chosen` each parameter that this makes a matter of choice.
    fn merge(&mut self, other: Ahead, point: Point, mut chosen: impl FnMut(Value)) {
        self.barrier = match (self.barrier, other.barrier) {
            (Some(a), Some(b)) if a.0 != b.0 => Some((point, if a.0 > b.0 { a.1 } else { b.1 })),
            (a, b) => a.or(b),
        };
        self.writes |= other.writes;
        self.rejoins.extend(other.rejoins);
        self.rejoins_past_barrier.extend(other.rejoins_past_barrier);
        for (param, theirs) in other.arguments {
            match self.arguments.binary_search_by_key(&param, |&(param, _)| param) {
                Ok(index) if self.arguments[index].1 == theirs => {}
                Ok(index) => {
                    self.arguments[index].1 = Argument::ChosenAt(point);
                    chosen(param);
                }
                Err(index) => self.arguments.insert(index, (param, theirs)),
            }
        }
    }
}

struct Walk<'a> {
    kernel: &'a Kernel,
    is_barrier: fn(Effect) -> bool,
    found: Branches,
    /// What lies ahead of each enclosing label.
    at_label: ArenaMap<Label, Ahead>,
    points: Point,
}

impl Walk<'_> {
    fn body(&mut self, body: &Body) -> Ahead {
        let mut ahead = match &body.exit {
            Exit::Jump { label, args } => self.jump(*label, args.iter().map(|&arg| Argument::Is(arg))),
            Exit::Loop(inner) => {
                let start = self.loop_start(inner);
                self.at_label.insert(inner.label, start);
                self.body(&inner.body);
                self.at_label.remove(inner.label).unwrap_or_default()
            }
            Exit::Return | Exit::Panic { .. } | Exit::Unreachable => Ahead::default(),
        };
        for stmt in body.stmts.iter().rev() {
            match stmt.kind {
                StmtKind::Effect { effect, .. } if (self.is_barrier)(effect) => {
                    ahead.put_barrier_first(self.new_point(), stmt.at)
                }
                StmtKind::Let(_) | StmtKind::Effect { .. } => ahead.writes |= writes(self.kernel, stmt),
                StmtKind::If { cond, ref body } => {
                    let taken = self.body(body);
                    self.branch(cond, stmt.at, taken, &mut ahead);
                }
                StmtKind::Block { label, ref body } => ahead = self.block(label, body, ahead),
            }
        }
        ahead
    }

    fn new_point(&mut self) -> Point {
        self.points += 1;
        self.points
    }

    fn jump(&self, label: Label, args: impl Iterator<Item = Argument>) -> Ahead {
        let mut ahead = self.at_label[label].clone();
        ahead.arguments.extend(self.kernel.labels[label].params.iter().copied().zip(args));
        ahead.arguments.sort_unstable_by_key(|&(param, _)| param);
        ahead
    }

    fn block(&mut self, label: Label, body: &Body, mut after: Ahead) -> Ahead {
        if after.writes {
            after.rejoins.insert(label);
        }
        self.at_label.insert(label, after);
        let mut ahead = self.body(body);
        self.at_label.remove(label);
        ahead.rejoins.remove(&label);
        ahead.rejoins_past_barrier.remove(&label);
        ahead.arguments.retain(|&(param, _)| self.kernel.def(param) != Def::Label(label));
        ahead
    }

    fn branch(&mut self, cond: Value, at: Loc, taken: Ahead, ahead: &mut Ahead) {
        let others_end = match (taken.barrier, ahead.barrier) {
            (None, None) => None,
            (Some(a), Some(b)) => (a.0 != b.0).then_some(false),
            (Some(_), None) => Some(taken.rejoins_past_barrier.is_disjoint(&ahead.rejoins)),
            (None, Some(_)) => Some(ahead.rejoins_past_barrier.is_disjoint(&taken.rejoins)),
        };
        let (point, both_wait) = (self.new_point(), taken.barrier.is_some() && ahead.barrier.is_some());
        ahead.merge(taken, point, |param| self.found.decisions.push((cond, param)));
        if let (Some(others_end), Some((_, barrier))) = (others_end, ahead.barrier) {
            self.found.barrier_branches.push(BarrierBranch { cond, at, barrier, others_end, both_wait });
        }
    }

    /// Summarises what lies ahead of a loop's start, from its exits alone. Whatever may depend on the iteration is
    /// chosen there.
    fn loop_start(&mut self, inner: &Loop) -> Ahead {
        let point = self.new_point();
        let (mut ahead, mut barrier) = (Ahead::default(), None);
        let mut inside = FxHashSet::default();
        inside.extend(&self.kernel.labels[inner.label].params);
        // The walk comes to a body before any that is nested in it, so definitions come before their uses.
        inner.body.walk(&mut |body| {
            for stmt in &body.stmts {
                ahead.writes |= writes(self.kernel, stmt);
                match stmt.kind {
                    StmtKind::Effect { effect, .. } if (self.is_barrier)(effect) => barrier = barrier.or(Some(stmt.at)),
                    StmtKind::Let(value) | StmtKind::Effect { result: Some(value), .. } => inside.extend([value]),
                    StmtKind::Block { label, .. } => inside.extend(&self.kernel.labels[label].params),
                    StmtKind::Effect { .. } | StmtKind::If { .. } => {}
                }
            }
            match &body.exit {
                Exit::Jump { label, args } if self.at_label.contains_idx(*label) => {
                    let argument =
                        |arg| if inside.contains(arg) { Argument::ChosenAt(point) } else { Argument::Is(*arg) };
                    ahead.merge(self.jump(*label, args.iter().map(argument)), point, |_| {});
                }
                Exit::Loop(nested) => inside.extend(&self.kernel.labels[nested.label].params),
                Exit::Jump { .. } | Exit::Return | Exit::Panic { .. } | Exit::Unreachable => {}
            }
        });
        if let Some(at) = barrier {
            ahead.put_barrier_first(point, at);
        }
        ahead
    }
}

/// Whether a statement writes the user's memory. A thread that returns tells the grid's barrier so, which does not
/// count.
fn writes(kernel: &Kernel, stmt: &Stmt) -> bool {
    let StmtKind::Effect { effect: Effect::Store { address, .. } | Effect::Atomic { address, .. }, .. } = stmt.kind
    else {
        return false;
    };
    kernel.scratch_param(Scratch::Grid).is_none_or(|grid| kernel.def(kernel.base_of(address)) != Def::Param(grid))
}
