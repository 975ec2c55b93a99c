//! What each value depends on.
//!
//! [`Dependence`] works forwards: an analysis marks the values where a fact starts, and every value that is computed
//! from those gets the fact too. [`backward_slice`] and [`inputs_first`] work backwards, from a few values to their
//! inputs.

use std::collections::VecDeque;

use la_arena::ArenaMap;
use rustc_hash::FxHashSet;

use crate::ir::*;

/// A fact that a value inherits from its inputs. The default is that of a value which depends on nothing marked.
pub(crate) trait Lattice: Copy + Default + PartialEq {
    /// Gives the fact of a value that depends on values with these two.
    #[must_use]
    fn join(self, other: Self) -> Self;
}

impl Lattice for bool {
    fn join(self, other: Self) -> Self {
        self || other
    }
}

/// A fact for each value, which is the join of its own marks and of its inputs' facts. It is up to date after each
/// call.
#[derive(Debug)]
pub(crate) struct Dependence<F> {
    users: ArenaMap<Value, Vec<Value>>,
    facts: ArenaMap<Value, F>,
}

/// The effects whose results inherit the facts of their operands. An operation's result always does.
#[derive(Clone, Copy)]
pub(crate) enum Through {
    NoEffects,
    Loads,
    AllEffects,
}

impl<F: Lattice> Dependence<F> {
    /// Follows a whole kernel, where a label's parameter also inherits from every argument that it is given.
    pub(crate) fn of(kernel: &Kernel, through: Through) -> Self {
        let mut this = Self::within(kernel, [], through);
        kernel.body.for_each_stmt(&mut |stmt| this.link_operands(kernel, stmt, through));
        kernel.for_each_argument(|param, arg| this.link(arg, param));
        this
    }

    /// Follows only these statements, without their bodies and without any jump.
    pub(crate) fn within<'a>(kernel: &Kernel, stmts: impl IntoIterator<Item = &'a Stmt>, through: Through) -> Self {
        let mut this = Self { users: ArenaMap::new(), facts: ArenaMap::new() };
        stmts.into_iter().for_each(|stmt| this.link_operands(kernel, stmt, through));
        this
    }

    pub(crate) fn get(&self, value: Value) -> F {
        self.facts.get(value).copied().unwrap_or_default()
    }

    /// Joins the facts of a statement's own operands.
    pub(crate) fn of_operands(&self, kernel: &Kernel, stmt: &Stmt) -> F {
        let mut fact = F::default();
        kernel.for_each_operand(stmt, |operand| fact = fact.join(self.get(operand)));
        fact
    }

    /// Adds a fact to a value and to all that depend on it, and tells whether the fact is new to that value.
    pub(crate) fn mark(&mut self, value: Value, fact: F) -> bool {
        let is_new = self.get(value).join(fact) != self.get(value);
        let mut pending = Vec::from_iter(is_new.then_some(value));
        while let Some(value) = pending.pop() {
            let before = self.get(value);
            if before.join(fact) != before {
                self.facts.insert(value, before.join(fact));
                pending.extend(self.users.get(value).into_iter().flatten());
            }
        }
        is_new
    }

    /// Makes `user` depend on `input`, as a label's parameter does on the branch that chooses its argument.
    pub(crate) fn link(&mut self, input: Value, user: Value) {
        self.users.entry(input).or_default().push(user);
        if let Some(&fact) = self.facts.get(input) {
            self.mark(user, fact);
        }
    }

    fn link_operands(&mut self, kernel: &Kernel, stmt: &Stmt, through: Through) {
        let user = match (&stmt.kind, through) {
            (&StmtKind::Let(value), _)
            | (&StmtKind::Effect { effect: Effect::Load { .. }, result: Some(value) }, Through::Loads)
            | (&StmtKind::Effect { result: Some(value), .. }, Through::AllEffects) => value,
            _ => return,
        };
        kernel.for_each_operand(stmt, |operand| self.link(operand, user));
    }
}

/// Lists `roots` and all that they are computed from, nearest first. `add_inputs` appends a value's direct inputs.
pub(crate) fn backward_slice(
    roots: impl IntoIterator<Item = Value>,
    mut add_inputs: impl FnMut(Value, &mut VecDeque<Value>),
) -> Vec<Value> {
    let (mut pending, mut seen, mut slice) = (VecDeque::from_iter(roots), FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop_front() {
        if seen.insert(value) {
            slice.push(value);
            add_inputs(value, &mut pending);
        }
    }
    slice
}

/// Lists the same values as [`backward_slice`], but each after its inputs, which must form no cycle.
///
/// It does not recurse, since unrolled code has very long chains of operations.
pub(crate) fn inputs_first(
    roots: impl IntoIterator<Item = Value>,
    mut for_each_input: impl FnMut(Value, &mut dyn FnMut(Value)),
) -> Vec<Value> {
    let (mut ordered, mut seen) = (Vec::new(), FxHashSet::default());
    let mut stack = Vec::from_iter(roots.into_iter().map(|value| (value, false)));
    while let Some((value, is_ready)) = stack.pop() {
        if is_ready {
            ordered.push(value);
        } else if seen.insert(value) {
            stack.push((value, true));
            for_each_input(value, &mut |input| stack.push((input, false)));
        }
    }
    ordered
}
