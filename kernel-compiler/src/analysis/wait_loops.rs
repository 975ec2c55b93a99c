//! Finds the loops whose end can depend on another thread, and which may therefore never end once that has panicked.
//!
//! A value is *foreign* if another thread can affect it: through memory that threads share, a shuffle or a vote, or by
//! way of a branch on such a value. A loop waits if a branch on a foreign value decides whether a thread leaves it,
//! unless it only counts through plain memory.

use la_arena::ArenaMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    dependence::{Dependence, Through},
    loops::{Counter, LoopControl, Step},
    provenance::{Origins, Provenance},
};
use crate::ir::*;

/// The largest constant limit of a loop that is meant to reach it. A larger one, such as `u32::MAX`, stands for "never".
const MAX_CONSTANT_LIMIT: u128 = 1 << 20;

/// Finds the labels of the loops that must look for another thread's panic. A kernel that cannot panic has none.
pub(crate) fn loops_to_poll(kernel: &Kernel, provenance: &Provenance) -> FxHashSet<Label> {
    match kernel.body.has_loop() && kernel.body.can_panic() {
        true => Search::run(kernel, provenance, Source::AnyThread).waiting,
        false => FxHashSet::default(),
    }
}

/// Whether a lane's panic can send the rest of its warp to different barriers or warp operations, where they would wait
/// for each other. That takes a branch on a shuffle from that lane, such as on a sum that is no longer the same in all.
pub(crate) fn panic_can_split_warp(kernel: &Kernel, provenance: &Provenance) -> bool {
    kernel.body.any_effect(|effect| is_exchange(kernel, effect))
        && kernel.body.can_panic()
        && Search::run(kernel, provenance, Source::Exchanges).steers_convergent_effect
}

/// Whether an effect is a shuffle in which the lanes may read different lanes.
pub(crate) fn is_exchange(kernel: &Kernel, effect: Effect) -> bool {
    matches!(effect, Effect::Shuffle { mode, lane, .. } if mode != Shuffle::Index || kernel.as_const(lane).is_none())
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

/// The effects whose results a search counts as foreign.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    AnyThread,
    /// A search counts only the shuffles that [`is_exchange`] accepts. A vote or a broadcast gives all lanes one value,
    /// even a wrong one.
    Exchanges,
}

struct Search<'a> {
    source: Source,
    kernel: &'a Kernel,
    provenance: &'a Provenance,
    /// The result of [`chosen_params`].
    chosen: FxHashSet<Value>,
    used: ArenaMap<Value, ()>,
    foreign: Dependence<bool>,
    /// The thread's own memories that may hold a foreign value.
    foreign_locals: FxHashSet<MemoryId>,
    waiting: FxHashSet<Label>,
    /// Whether a foreign branch decides that a thread reaches a barrier or a warp operation.
    steers_convergent_effect: bool,
    /// The blocks and loops around the current statement, outermost first.
    scopes: Vec<Scope>,
    /// Whether the current walk has found a foreign value or memory, so that another walk is needed.
    has_learnt: bool,
}

struct Scope {
    label: Label,
    /// Whether any thread jumps past this scope's label, or returns.
    is_left: bool,
    /// Whether a branch on a foreign value, inside this scope, decides that a thread leaves it so.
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
            used: kernel.used_values(),
            foreign: Dependence::of(kernel, Through::Loads),
            foreign_locals: FxHashSet::default(),
            waiting: FxHashSet::default(),
            steers_convergent_effect: false,
            scopes: Vec::new(),
            has_learnt: true,
        };
        while std::mem::take(&mut search.has_learnt) {
            search.body(&kernel.body, 0);
        }
        search
    }

    fn mark_foreign(&mut self, value: Value) {
        self.has_learnt |= self.foreign.mark(value, true);
    }

    /// Follows a body. The outermost `steered` scopes each hold a foreign branch that decides whether it is reached.
    fn body(&mut self, body: &Body, mut steered: usize) {
        for (index, stmt) in body.stmts.iter().enumerate() {
            match stmt.kind {
                StmtKind::Let(_) => {}
                StmtKind::Effect { effect, result } => {
                    let is_foreign = self.effect(effect, self.foreign.of_operands(self.kernel, stmt), steered > 0);
                    if is_foreign && let Some(result) = result {
                        self.mark_foreign(result);
                    }
                }
                StmtKind::If { cond, body: ref taken } => {
                    // A check decides nothing for the threads that pass it.
                    let is_check = taken.always_fails() || body.fails_from(index + 1);
                    if self.foreign.get(cond) && !is_check {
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
            Exit::Jump { label, .. } => {
                let depth = 1 + self.scopes.iter().rposition(|it| it.label == *label).expect("the kernel is verified");
                for &param in &self.kernel.labels[*label].params {
                    if steered >= depth && self.chosen.contains(&param) {
                        self.mark_foreign(param);
                    }
                }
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
        let scope = self.scope(inner.label, &inner.body, steered);
        // A loop with no way out is waiting for one of its checks to fail.
        if scope.is_left_by_foreign_branch || !scope.is_left {
            if !self.ends_by_itself(inner) {
                self.waiting.insert(inner.label);
            }
            self.steers_convergent_effect |= inner.body.any_effect(Effect::is_convergent);
            // Their last values depend on the number of iterations.
            self.kernel.labels[inner.label].params.iter().for_each(|&param| self.mark_foreign(param));
        }
    }

    /// Whether a loop counts to a limit that no other thread can affect, and has nothing by which it could wait for one.
    fn ends_by_itself(&self, inner: &Loop) -> bool {
        let (kernel, control) = (self.kernel, LoopControl::of(inner));
        // The loop's parameters are foreign, so a limit that is not cannot move with them.
        let is_fixed = |value| match kernel.as_const(value) {
            Some(constant) => constant.to_i128().unsigned_abs() <= MAX_CONSTANT_LIMIT,
            None => !self.foreign.get(value),
        };
        let reaches = |op, value, limit, leaves_if: bool| {
            let Some(Counter { start, step: Step::Constant(step @ (..=-1 | 1..)), .. }) =
                control.counter(kernel, value)
            else {
                return false;
            };
            let leaves_above = match op {
                Compare::Ge | Compare::Gt => leaves_if,
                Compare::Le | Compare::Lt => !leaves_if,
                Compare::Eq | Compare::Ne => return false,
            };
            // An unsigned counter that goes up is no further from its limit than zero is.
            let is_near = is_fixed(start) || step > 0 && !kernel.ty(value).is_signed();
            // Below zero an unsigned counter would wrap round, and miss its limit.
            let is_exact = step == -1 && op == if leaves_if { Compare::Le } else { Compare::Gt };
            let can_wrap = step < 0 && !kernel.ty(value).is_signed() && !is_exact;
            leaves_above == (step > 0) && is_near && is_fixed(limit) && !can_wrap
        };
        let is_counted = |(cond, leaves_if)| match kernel.def(cond) {
            Def::Op(Op::Compare(op, a, b)) => reaches(op, a, b, leaves_if) || reaches(op.swapped(), b, a, leaves_if),
            _ => false,
        };
        control.exit_tests().into_iter().any(is_counted)
            && !inner.body.any_effect(|effect| effect.is_convergent() || matches!(effect, Effect::Fence(_)))
            && !inner.body.uses_atomic_result(&self.used)
    }

    /// Notes a jump that leaves all scopes but the outermost `depth`.
    fn leave(&mut self, depth: usize, steered: usize) {
        for (index, scope) in self.scopes.iter_mut().enumerate().skip(depth) {
            scope.is_left = true;
            scope.is_left_by_foreign_branch |= index < steered;
        }
    }

    /// Notes what an effect writes, and tells whether the effect itself makes its result foreign.
    fn effect(&mut self, effect: Effect, has_foreign_operand: bool, is_steered: bool) -> bool {
        self.steers_convergent_effect |= is_steered && effect.is_convergent();
        match effect {
            Effect::Load { address, .. } => return !self.is_private(address),
            Effect::Store { address, .. } if has_foreign_operand || is_steered => self.write_foreign(address),
            Effect::Atomic { address, .. } => self.write_foreign(address),
            Effect::Assembly { id, frame } if is_steered || self.kernel.assemblies[id].reach != AssemblyReach::Pure => {
                self.write_foreign(frame);
            }
            _ => {}
        }
        self.source == Source::AnyThread || is_exchange(self.kernel, effect)
    }

    /// Whether the memory at this address cannot hold a foreign value.
    fn is_private(&self, address: Value) -> bool {
        self.provenance.origins(address).all(|origin| match origin.as_local(self.kernel) {
            Some(memory) => !self.foreign_locals.contains(&memory),
            None => self.source == Source::Exchanges || origin.is_read_only(self.kernel),
        })
    }

    fn write_foreign(&mut self, address: Value) {
        let kernel = self.kernel;
        let before = self.foreign_locals.len();
        match self.provenance.origins(address) {
            Origins::Known(origins) => self.foreign_locals.extend(origins.iter().filter_map(|it| it.as_local(kernel))),
            Origins::Unknown => self.foreign_locals.extend(kernel.memories.iter().map(|(memory, _)| memory)),
        }
        self.has_learnt |= self.foreign_locals.len() > before;
    }
}
