//! Each load's and store's address as a polynomial in one thread, and whether that thread gets there.
//!
//! Two threads' polynomials for one access differ by their distance in any iteration that both make. They assume that
//! nothing wraps, so they may decide what to report, but never that a check can go.

use la_arena::ArenaMap;

use super::{
    dependence::{Dependence, Through},
    loops::{Counters, Step},
    polynomial::{Polynomial, Symbol},
    scalar_evolution::{ScalarEvolution, ThreadIndex, is_index_type},
    uniformity::Uniformity,
};
use crate::{ir::*, source::Loc};

/// The facts about a kernel's addresses that hold for all its threads.
pub(crate) struct Addresses<'a> {
    kernel: &'a Kernel,
    uniformity: Uniformity,
    /// The loops' counters that move by the same step in every thread.
    counters: Counters,
    /// Whether each value is computed from memory or from other threads' values.
    from_data: Dependence<bool>,
}

/// A load or a store that is not atomic, as one thread makes it.
pub(crate) struct MemoryAccess {
    pub(crate) at: Loc,
    pub(crate) kind: Access,
    pub(crate) pointer: Value,
    pub(crate) address: Polynomial,
    /// The access's size, in bytes.
    pub(crate) size: u64,
    pub(crate) reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Never,
    /// Whether the thread gets there depends on data, or on its index in a way that no polynomial describes.
    Unknown,
    /// The thread gets there, unless the launch's arguments or an edge such as `i < n` keep it away.
    Usually,
}

impl<'a> Addresses<'a> {
    pub(crate) fn of(kernel: &'a Kernel) -> Self {
        let uniformity = Uniformity::of(kernel);
        let is_uniform = |step| match step {
            Step::Constant(_) => true,
            Step::Variable { amount, .. } => uniformity.is_uniform(amount),
        };
        let counters =
            Counters::of(kernel, |param, counter| is_index_type(kernel.ty(param)) && is_uniform(counter.step));
        let mut from_data = Dependence::of(kernel, Through::NoEffects);
        kernel.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Effect { result: Some(result), .. } = stmt.kind {
                from_data.mark(result, true);
            }
        });
        Self { kernel, uniformity, counters, from_data }
    }

    /// Lists the accesses in the order of the text, as `thread` makes them. With no thread, its index stays a symbol.
    pub(crate) fn accesses(&self, thread: Option<ThreadIndex>) -> Vec<MemoryAccess> {
        let values = ScalarEvolution::assuming_no_wrap(self.kernel, &self.counters, thread);
        let mut walk = Walk { addresses: self, values, accesses: Vec::new(), arrivals: ArenaMap::new() };
        walk.body(&self.kernel.body, Reach::Usually);
        walk.accesses
    }

    /// Whether each symbol of `polynomial` means the same to all the threads of a block that are in the same iteration.
    pub(crate) fn is_common(&self, polynomial: &Polynomial) -> bool {
        polynomial.symbols().all(|symbol| match symbol {
            Symbol::Value(value) => self.uniformity.is_uniform(value),
            Symbol::Trips(_) | Symbol::StepSum(_) => true,
        })
    }

    /// Whether `param` is a loop's counter with the same step in every thread.
    pub(crate) fn is_counter(&self, param: Value) -> bool {
        self.counters.get(param).is_some()
    }
}

/// Follows one thread through the kernel.
struct Walk<'a> {
    addresses: &'a Addresses<'a>,
    values: ScalarEvolution<'a>,
    accesses: Vec<MemoryAccess>,
    /// The likeliest jump to each label so far.
    arrivals: ArenaMap<Label, Reach>,
}

impl Walk<'_> {
    fn body(&mut self, body: &Body, mut reach: Reach) {
        let kernel = self.addresses.kernel;
        for stmt in &body.stmts {
            let mut note = |kind, pointer, value| {
                let (address, size) = (self.values.polynomial(pointer), kernel.ty(value).size());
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
                    self.body(body, reach.min(self.finds(cond, true)));
                    reach = reach.min(self.finds(cond, false));
                }
                StmtKind::Block { label, ref body } => {
                    self.body(body, reach);
                    if !body.is_left_only_by(label) {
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

    /// Whether the thread finds `cond` to be `wanted`.
    fn finds(&self, cond: Value, wanted: bool) -> Reach {
        if let Some(constant) = self.values.constant(cond) {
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
        let Some(excess) = self
            .values
            .polynomial(a)
            .minus(&self.values.polynomial(b))
            .filter(|excess| self.addresses.is_common(excess))
        else {
            // A loop with a step works out its number of trips first, which has no polynomial and is an edge all the
            // same.
            let is_edge = |counter, end| self.addresses.is_counter(counter) && !self.addresses.from_data.get(end);
            return if is_edge(a, b) || is_edge(b, a) { Reach::Usually } else { Reach::Unknown };
        };
        let is_natural = |symbol| match symbol {
            Symbol::Value(value) | Symbol::StepSum(value) => !self.addresses.kernel.ty(value).is_signed(),
            Symbol::Trips(_) => true,
        };
        let only_grows = excess.terms().all(|(_, factor)| factor > 0) && excess.symbols().all(is_natural);
        if only_grows && excess.constant() >= slack { Reach::Never } else { Reach::Usually }
    }
}
