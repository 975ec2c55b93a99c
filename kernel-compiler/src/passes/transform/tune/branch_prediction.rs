//! Guesses how a comparison of a global index comes out for most threads: those that are far from both its ends.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use crate::{
    analysis::{
        dependence::{Dependence, Through},
        polynomial::{Polynomial, Symbol},
        scalar_evolution::ScalarEvolution,
    },
    ir::*,
};

/// The furthest from zero that a constant counts as a distance from the data's edge. A larger one is the data's size.
const MAX_HALO: i128 = 64;

pub(super) struct Predictor<'a> {
    kernel: &'a Kernel,
    evolution: ScalarEvolution<'a>,
    indices: [Value; 3],
    varies: Dependence<bool>,
    /// The parameters that are sizes of the data, and so greater than nearly every index.
    extents: FxHashSet<Symbol>,
}

impl<'a> Predictor<'a> {
    pub(super) fn new(kernel: &'a Kernel, indices: [Value; 3]) -> Self {
        let mut varies = Dependence::of(kernel, Through::AllEffects);
        for index in indices {
            varies.mark(index, true);
        }
        let is_length =
            |(_, data): &(Value, &ValueData)| matches!(data.def, Def::Param(param) if kernel.is_length(param));
        let extents = kernel.values.iter().filter(is_length).map(|(value, _)| Symbol::Value(value)).collect();
        let mut predictor =
            Self { kernel, evolution: ScalarEvolution::modular(kernel, &indices), indices, varies, extents };
        predictor.learn_extents(&kernel.body);
        predictor
    }

    /// Whether a value is computed from the global indices.
    pub(super) fn varies(&self, value: Value) -> bool {
        self.varies.get(value)
    }

    /// Finds more extents in the guards at the kernel's start, such as `if x >= width { return }`.
    fn learn_extents(&mut self, root: &Body) {
        for stmt in &root.stmts {
            if let StmtKind::If { cond, ref body } = stmt.kind
                && only_returns(body)
                && let Def::Op(Op::Compare(test @ (Compare::Ge | Compare::Gt | Compare::Le | Compare::Lt), a, b)) =
                    self.kernel.def(cond)
            {
                let (low, high) = if matches!(test, Compare::Ge | Compare::Gt) { (a, b) } else { (b, a) };
                if let Some(room) = self.difference(high, low).filter(|room| self.slope(room) == Some(Ordering::Less)) {
                    self.extents.extend(room.terms().filter(|term| term.1 > 0).flat_map(|term| term.0));
                }
            }
        }
    }

    /// Predicts whether threads away from the edges take a branch.
    pub(super) fn branch(&self, cond: Value, arm: &Body) -> Option<bool> {
        let is_guard = only_returns(arm) && self.is_about_edges(cond);
        if is_guard || matches!(arm.exit, Exit::Panic { .. }) { Some(false) } else { self.truth(cond) }
    }

    fn is_about_edges(&self, cond: Value) -> bool {
        match self.kernel.def(cond) {
            Def::Op(Op::Compare(Compare::Ne, ..)) => false,
            Def::Op(Op::Compare(_, a, b)) => self.difference(a, b).is_some(),
            Def::Op(Op::Binary(Binary::Or, a, b)) => self.is_about_edges(a) && self.is_about_edges(b),
            _ => false,
        }
    }

    pub(super) fn truth(&self, cond: Value) -> Option<bool> {
        let Def::Op(op) = self.kernel.def(cond) else { return None };
        match op {
            Op::Unary(Unary::Not, a) => self.truth(a).map(|truth| !truth),
            Op::Binary(Binary::And, a, b) => Some(self.truth(a)? & self.truth(b)?),
            Op::Binary(Binary::Or, a, b) => Some(self.truth(a)? | self.truth(b)?),
            Op::Compare(test @ (Compare::Eq | Compare::Ne), a, b) => self.difference(a, b).map(|_| test == Compare::Ne),
            Op::Compare(test, a, b) => Some(self.order(a, b)?.is_lt() == matches!(test, Compare::Lt | Compare::Le)),
            _ => None,
        }
    }

    /// Predicts how two integers compare in threads away from the edges.
    pub(super) fn order(&self, a: Value, b: Value) -> Option<Ordering> {
        let difference = self.difference(a, b)?;
        let by_index = self.slope(&difference)?;
        let rest = || difference.terms().filter(|(symbols, _)| !symbols.iter().any(|&it| self.is_index(it)));
        let opposes = |factor: i128| factor.cmp(&0) == by_index.reverse();
        let is_extent = |symbols: &[Symbol]| symbols.iter().any(|it| self.extents.contains(it));
        let is_argument =
            |symbols: &[Symbol]| matches!(*symbols, [Symbol::Value(it), ..] if self.kernel.def(it).is_ambient());
        if rest().any(|(symbols, factor)| opposes(factor) && is_extent(symbols))
            || opposes(difference.constant()) && difference.constant().abs() > MAX_HALO
        {
            return Some(by_index.reverse());
        }
        // Nothing says whether such an argument is a radius or a size.
        (!rest().any(|(symbols, factor)| opposes(factor) && is_argument(symbols))).then_some(by_index)
    }

    /// Gives `a - b`, if that is linear in the indices with factors that all threads share, and moves one way with
    /// them.
    fn difference(&self, a: Value, b: Value) -> Option<Polynomial> {
        let difference =
            self.evolution.polynomial(a).minus(&self.evolution.polynomial(b)).filter(|_| self.kernel.ty(a).is_int())?;
        let is_known = |symbol| self.is_index(symbol) || !matches!(symbol, Symbol::Value(it) if self.varies(it));
        (difference.symbols().all(is_known) && self.slope(&difference).is_some()).then_some(difference)
    }

    /// The sign of the terms with an index, if there are some and they agree.
    fn slope(&self, polynomial: &Polynomial) -> Option<Ordering> {
        let mut signs = polynomial
            .terms()
            .filter(|(symbols, _)| symbols.iter().any(|&it| self.is_index(it)))
            .map(|term| term.1.cmp(&0));
        signs.next().filter(|&first| signs.all(|sign| sign == first))
    }

    fn is_index(&self, symbol: Symbol) -> bool {
        matches!(symbol, Symbol::Value(value) if self.indices.contains(&value))
    }
}

fn only_returns(arm: &Body) -> bool {
    arm.stmts.is_empty() && arm.exit == Exit::Return
}
