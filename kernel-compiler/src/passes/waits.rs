//! Finds the loops whose end can depend on another thread, and which may therefore never end once that has panicked.
//!
//! A value is *foreign* if another thread can affect it: through memory that threads share, a shuffle or a vote, or by
//! way of a branch on such a value. A loop waits if a branch on a foreign value decides whether a thread leaves it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::provenance::{Origins, Provenance};
use crate::ir::*;

/// Finds the labels of the loops that must look for another thread's panic. A kernel that cannot panic has none.
pub(crate) fn loops_to_poll(kernel: &Kernel, provenance: &Provenance) -> FxHashSet<Label> {
    let has_loop = has_exit(kernel, |exit| matches!(exit, Exit::Loop(_)));
    match has_loop && can_panic(kernel) {
        true => Search::run(kernel, provenance, Source::AnyThread).waiting,
        false => FxHashSet::default(),
    }
}

/// Whether a lane's panic can send the rest of its warp to different barriers or warp operations, where they would wait
/// for each other. That takes a branch on a shuffle from that lane, such as on a sum that is no longer the same in all.
pub(crate) fn panic_can_split_warp(kernel: &Kernel, provenance: &Provenance) -> bool {
    has_effect(&kernel.body, |effect| is_exchange(kernel, effect))
        && can_panic(kernel)
        && Search::run(kernel, provenance, Source::Exchanges).steers_meeting
}

/// Whether it is a shuffle in which the lanes may read different lanes.
pub(crate) fn is_exchange(kernel: &Kernel, effect: Effect) -> bool {
    matches!(effect, Effect::Shuffle { mode, lane, .. } if mode != Shuffle::Index || kernel.as_const(lane).is_none())
}

fn can_panic(kernel: &Kernel) -> bool {
    has_exit(kernel, |exit| matches!(exit, Exit::Panic { .. }))
}

fn has_exit(kernel: &Kernel, test: impl Fn(&Exit) -> bool) -> bool {
    let mut found = false;
    kernel.body.walk(&mut |body| found |= test(&body.exit));
    found
}

fn has_effect(body: &Body, test: impl Fn(Effect) -> bool) -> bool {
    let mut found = false;
    body.for_each_stmt(&mut |stmt| found |= matches!(stmt.kind, StmtKind::Effect { effect, .. } if test(effect)));
    found
}

/// Finds the label parameters to which different jumps pass different values.
fn chosen_params(kernel: &Kernel) -> FxHashSet<Value> {
    let (mut first_arguments, mut chosen) = (FxHashMap::default(), FxHashSet::default());
    kernel.body.walk(&mut |body| {
        let Exit::Jump { label, args } = &body.exit else { return };
        for (&param, &arg) in kernel.labels[*label].params.iter().zip(args) {
            if *first_arguments.entry(param).or_insert(arg) != arg {
                chosen.insert(param);
            }
        }
    });
    chosen
}

/// Where the values start that a search counts as foreign.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    AnyThread,
    /// Only the shuffles that [`is_exchange`] accepts. A vote or a broadcast gives all lanes one value, even a wrong one.
    Exchanges,
}

struct Search<'a> {
    source: Source,
    kernel: &'a Kernel,
    provenance: &'a Provenance,
    /// The result of [`chosen_params`].
    chosen: FxHashSet<Value>,
    foreign: FxHashSet<Value>,
    /// The thread's own memories that may hold a foreign value.
    foreign_locals: FxHashSet<MemoryId>,
    waiting: FxHashSet<Label>,
    /// Whether a foreign branch decides that a thread reaches a barrier or a warp operation.
    steers_meeting: bool,
    /// The blocks and loops around the current statement, outermost first.
    scopes: Vec<Scope>,
}

struct Scope {
    label: Label,
    /// Whether any thread jumps past this scope's label, or returns.
    is_left: bool,
    /// Whether a branch on a foreign value, inside this scope, decides that.
    is_left_by_foreign_branch: bool,
}

impl<'a> Search<'a> {
    /// Follows the kernel until there is nothing more to learn.
    fn run(kernel: &'a Kernel, provenance: &'a Provenance, source: Source) -> Self {
        let mut search = Self {
            source,
            kernel,
            provenance,
            chosen: chosen_params(kernel),
            foreign: FxHashSet::default(),
            foreign_locals: FxHashSet::default(),
            waiting: FxHashSet::default(),
            steers_meeting: false,
            scopes: Vec::new(),
        };
        loop {
            let known = search.fact_count();
            search.body(&kernel.body, 0);
            if search.fact_count() == known {
                return search;
            }
        }
    }

    fn fact_count(&self) -> usize {
        self.foreign.len() + self.foreign_locals.len() + self.waiting.len()
    }

    /// Follows a body. The outermost `steered` scopes each hold a foreign branch that decides whether it is reached.
    fn body(&mut self, body: &Body, mut steered: usize) {
        for (index, stmt) in body.stmts.iter().enumerate() {
            match stmt.kind {
                StmtKind::Let(value) => self.foreign.extend(self.has_foreign_operand(stmt).then_some(value)),
                StmtKind::Effect { effect, result } => {
                    let is_foreign = self.effect(effect, self.has_foreign_operand(stmt), steered > 0);
                    self.foreign.extend(result.filter(|_| is_foreign));
                }
                StmtKind::If { cond, body: ref taken } => {
                    // A check decides nothing for the threads that pass it.
                    let is_check = fails(&taken.stmts, &taken.exit) || fails(&body.stmts[index + 1..], &body.exit);
                    if self.foreign.contains(&cond) && !is_check {
                        steered = self.scopes.len();
                    }
                    self.body(taken, steered);
                }
                StmtKind::Block { label, ref body } => {
                    if self.scope(label, body, steered).is_left_by_foreign_branch {
                        steered = self.scopes.len();
                    }
                }
            }
        }
        match &body.exit {
            Exit::Jump { label, args } => {
                let depth = 1 + self.scopes.iter().rposition(|it| it.label == *label).expect("the kernel is verified");
                self.pass(*label, args, steered >= depth);
                self.leave(depth, steered);
            }
            Exit::Loop(inner) => self.repeat(inner, steered),
            Exit::Return => self.leave(0, steered),
            Exit::Panic { .. } | Exit::Unreachable => {}
        }
    }

    fn scope(&mut self, label: Label, body: &Body, steered: usize) -> Scope {
        self.scopes.push(Scope { label, is_left: false, is_left_by_foreign_branch: false });
        self.body(body, steered);
        self.scopes.pop().expect("it was pushed above")
    }

    fn repeat(&mut self, inner: &Loop, steered: usize) {
        self.pass(inner.label, &inner.init, false);
        let scope = self.scope(inner.label, &inner.body, steered);
        // A loop with no way out is waiting for one of its checks to fail.
        if scope.is_left_by_foreign_branch || !scope.is_left {
            self.waiting.insert(inner.label);
            self.steers_meeting |= has_effect(&inner.body, Effect::is_convergent);
            // Their last values depend on the number of iterations.
            self.foreign.extend(&self.kernel.labels[inner.label].params);
        }
    }

    /// Notes a jump that leaves all scopes but the outermost `depth`.
    fn leave(&mut self, depth: usize, steered: usize) {
        for (index, scope) in self.scopes.iter_mut().enumerate().skip(depth) {
            scope.is_left = true;
            scope.is_left_by_foreign_branch |= index < steered;
        }
    }

    fn pass(&mut self, label: Label, args: &[Value], is_steered: bool) {
        for (&param, arg) in self.kernel.labels[label].params.iter().zip(args) {
            if self.foreign.contains(arg) || is_steered && self.chosen.contains(&param) {
                self.foreign.insert(param);
            }
        }
    }

    /// Notes what an effect writes, and tells whether its result is foreign.
    fn effect(&mut self, effect: Effect, has_foreign_operand: bool, is_steered: bool) -> bool {
        self.steers_meeting |= is_steered && effect.is_convergent();
        match effect {
            Effect::Load { address, .. } => return has_foreign_operand || !self.is_private(address),
            Effect::Store { address, .. } if has_foreign_operand || is_steered => self.write_foreign(address),
            Effect::Atomic { address, .. } => self.write_foreign(address),
            Effect::Assembly { id, frame } if is_steered || self.kernel.assemblies[id].reach != AssemblyReach::Pure => {
                self.write_foreign(frame);
            }
            _ => {}
        }
        self.source == Source::AnyThread || is_exchange(self.kernel, effect)
    }

    fn has_foreign_operand(&self, stmt: &Stmt) -> bool {
        let mut found = false;
        self.kernel.for_each_operand(stmt, |operand| found |= self.foreign.contains(&operand));
        found
    }

    /// Whether what is at this address is not foreign.
    fn is_private(&self, address: Value) -> bool {
        self.provenance.origins(address).all(|origin| match origin.as_local(self.kernel) {
            Some(memory) => !self.foreign_locals.contains(&memory),
            None => self.source == Source::Exchanges || origin.is_read_only(self.kernel),
        })
    }

    fn write_foreign(&mut self, address: Value) {
        let kernel = self.kernel;
        match self.provenance.origins(address) {
            Origins::Known(origins) => self.foreign_locals.extend(origins.iter().filter_map(|it| it.as_local(kernel))),
            Origins::Unknown => self.foreign_locals.extend(kernel.memories.iter().map(|(memory, _)| memory)),
        }
    }
}

/// Whether these statements lead straight to a panic, or to nowhere.
pub(super) fn fails(stmts: &[Stmt], exit: &Exit) -> bool {
    matches!(exit, Exit::Panic { .. } | Exit::Unreachable) && stmts.iter().all(|stmt| stmt.body().is_none())
}
