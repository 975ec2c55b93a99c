//! Guesses how a comparison of a global index comes out for most threads: those that are far from both its ends.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use super::regroup::Position;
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
/// The most adjacent threads that are merged. They never straddle a multiple of this number.
pub(super) const MOST_ADJACENT: u32 = 8;

/// What a fast path may assume.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Speculation {
    /// The axes along which threads are far from the edges.
    pub(super) axes: [bool; 3],
    /// Whether the merged threads are adjacent along x, so that a flat index puts them in one row.
    pub(super) is_adjacent: bool,
}

impl Speculation {
    /// The axes along which one test serves all the merged threads. Adjacent threads often lie in a single row.
    pub(super) fn spanned(self) -> [bool; 3] {
        if self.is_adjacent { [self.axes[0], false, false] } else { self.axes }
    }
}

/// What a kernel's tests say about its arguments. It outlasts those tests, which the fast path removes.
#[derive(Default)]
pub(super) struct Sizes {
    /// Each guarded index, with the limit that it stays below, give or take a constant.
    limits: Vec<(Value, Polynomial)>,
    /// The symbols in those limits.
    extents: FxHashSet<Symbol>,
    /// The symbols that displace an index on its way to an extent, as `r` does in `x + r < width`.
    radii: FxHashSet<Symbol>,
}

/// The likely quotient of an index.
pub(super) enum Quotient {
    /// The index wraps round only at the edge, as in `(x + 1) % width`.
    Zero,
    /// The same, after the divisor has been added, as in `(x + width - 1) % width`.
    One,
    /// The merged threads are in one row, as in `i / width`.
    Shared,
}

/// What a kernel does with the comparison of an index and another value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// It keeps the index from falling below the value.
    Floor,
    /// It keeps the index from rising above the value.
    Ceiling,
    Branch,
}

pub(super) struct Predictor<'a> {
    kernel: &'a Kernel,
    evolution: ScalarEvolution<'a>,
    speculation: Speculation,
    /// The global indices, and then the columns that the kernel takes from x by remainders.
    indices: Vec<Value>,
    varies: Dependence<bool>,
    /// Whether a value is computed from the thread's position along any axis.
    has_position: Dependence<bool>,
    /// The loops that run over an extent, so that their counters pass every index.
    long_loops: FxHashSet<Label>,
    /// The values at which loops end.
    loop_ends: FxHashSet<Value>,
    /// Whether a value is computed from a buffer's length.
    from_length: Dependence<bool>,
    sizes: &'a mut Sizes,
}

impl<'a> Predictor<'a> {
    pub(super) fn new(kernel: &'a Kernel, position: Position, speculation: Speculation, sizes: &'a mut Sizes) -> Self {
        let [mut varies, mut has_position] = [(); 2].map(|()| Dependence::of(kernel, Through::AllEffects));
        for axis in 0..3 {
            varies.mark(position.indices[axis], speculation.axes[axis]);
            has_position.mark(position.indices[axis], true);
            has_position.mark(position.leader[axis], true);
            has_position.mark(position.last[axis], true);
        }
        let (evolution, indices) = (ScalarEvolution::modular(kernel, &position.indices), position.indices.to_vec());
        let mut from_length = Dependence::of(kernel, Through::NoEffects);
        for (value, data) in kernel.values.iter() {
            from_length.mark(value, matches!(data.def, Def::Param(it) if kernel.is_length(it)));
        }
        let (long_loops, loop_ends) = Default::default();
        let mut this = Self {
            kernel,
            evolution,
            speculation,
            indices,
            varies,
            has_position,
            long_loops,
            loop_ends,
            from_length,
            sizes,
        };
        for stmt in &kernel.body.stmts {
            match stmt.kind {
                StmtKind::If { cond, ref body } if only_returns(body) => this.learn_guard(cond),
                _ => {}
            }
        }
        this.learn_loops();
        kernel.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Let(value) = stmt.kind {
                this.learn_from(value);
            }
        });
        this
    }

    /// Whether a value is computed from an index along an axis that is speculated on.
    pub(super) fn varies(&self, value: Value) -> bool {
        self.varies.get(value)
    }

    /// Finds a limit in a guard at the kernel's start, such as `if x >= width { return }`.
    fn learn_guard(&mut self, cond: Value) {
        let (low, high) = match self.kernel.def(cond) {
            Def::Op(Op::Binary(Binary::Or, a, b)) => return [a, b].into_iter().for_each(|it| self.learn_guard(it)),
            Def::Op(Op::Compare(Compare::Ge | Compare::Gt, a, b)) => (a, b),
            Def::Op(Op::Compare(Compare::Le | Compare::Lt, a, b)) => (b, a),
            _ => return,
        };
        if let Some(room) = self.difference(high, low).filter(|room| self.slope(room) == Some(Ordering::Less)) {
            self.learn_extents(&room);
            if let Some(index) = self.unit_index(&room, -1) {
                self.sizes
                    .limits
                    .extend(room.plus(&Symbol::Value(index).into()).map(|it| (index, it.without_constant())));
            }
        }
    }

    /// Takes a limit's only positive term for a product of extents. Of several terms, any may be a margin.
    fn learn_extents(&mut self, limit: &Polynomial) {
        if let [(symbols, _)] = Vec::from_iter(limit.terms().filter(|term| term.1 > 0))[..] {
            self.sizes.extents.extend(symbols);
        }
    }

    fn learn_loops(&mut self) {
        for inner in self.kernel.body.loops() {
            for stmt in &inner.body.stmts {
                if let StmtKind::If { cond, ref body } = stmt.kind
                    && let Def::Op(Op::Compare(_, counter, end)) = self.kernel.def(cond)
                    && self.kernel.def(counter) == Def::Label(inner.label)
                    && !body.can_panic()
                {
                    self.loop_ends.insert(end);
                    let is_long = self.evolution.polynomial(end).symbols().any(|it| self.sizes.extents.contains(&it));
                    self.long_loops.extend((is_long && !self.has_position.get(cond)).then_some(inner.label));
                }
            }
        }
    }

    /// Finds a column in a remainder, or radii in a comparison.
    fn learn_from(&mut self, value: Value) {
        match self.kernel.op_of(value) {
            _ if !self.has_position.get(value) => {}
            Op::Binary(Binary::Rem, a, b) if matches!(self.quotient(a, b), Some(Quotient::Shared)) => {
                let limit = self.evolution.polynomial(b);
                if limit.as_constant().is_none_or(|it| it > MAX_HALO) {
                    self.indices.push(value);
                    self.learn_extents(&limit);
                    self.sizes.limits.push((value, limit.without_constant()));
                }
            }
            Op::Compare(_, a, b) | Op::Binary(Binary::Min, a, b) => {
                let Some(difference) = self.difference(a, b) else { return };
                if difference.symbols().any(|it| self.is_extent(it)) {
                    let radii = Vec::from_iter(difference.symbols().filter(|&it| !self.is_extent(it)));
                    self.sizes.radii.extend(radii);
                }
            }
            _ => {}
        }
    }

    /// Predicts a comparison in threads away from the edges. `usual` is its outcome if it tests for an edge at all.
    pub(super) fn truth(&self, cond: Value, usual: Option<bool>) -> Option<bool> {
        let Def::Op(Op::Compare(test, a, b)) = self.kernel.def(cond) else { return None };
        let Some(difference) = self.difference(a, b) else { return self.truth_unless_wrapped(test, a, b) };
        match test {
            // A counter that is compared so meets the index sooner or later.
            Compare::Eq | Compare::Ne if difference.symbols().any(|it| matches!(it, Symbol::Trips(_))) => None,
            Compare::Eq | Compare::Ne => Some(test == Compare::Ne).filter(|&it| usual.is_none_or(|usual| usual == it)),
            _ if usual.is_some() => usual,
            _ => Some(self.sign(&difference, Purpose::Branch)?.is_lt() == matches!(test, Compare::Lt | Compare::Le)),
        }
    }

    /// Predicts a comparison of integers that are a constant apart, as the ends of `start..start + 3` are.
    fn truth_unless_wrapped(&self, test: Compare, a: Value, b: Value) -> Option<bool> {
        let distance = self.evolution.polynomial(a).minus(&self.evolution.polynomial(b))?.as_constant()?;
        let [distance, zero] = [distance, 0].map(|it| Const::new(Scalar::I64, it as u128));
        self.kernel.ty(a).is_int().then(|| Op::Compare(test, distance, zero).evaluate().is_some_and(Const::is_true))
    }

    /// Whether a comparison tells apart threads within the data, and is not a guard that ends those past its end.
    pub(super) fn is_edge(&self, cond: Value, is_guard: bool) -> bool {
        let Def::Op(Op::Compare(test, a, b)) = self.kernel.def(cond) else { return false };
        match (test, self.difference(a, b).and_then(|it| self.slope(&it))) {
            (_, None) => false,
            (Compare::Ge | Compare::Gt, Some(Ordering::Greater))
            | (Compare::Le | Compare::Lt, Some(Ordering::Less)) => !is_guard,
            _ => true,
        }
    }

    /// Predicts the lesser and the greater operand of `result`, a `min` or a `max`, in threads away from the edges.
    pub(super) fn clamp(&self, result: Value, op: Binary, a: Value, b: Value) -> Option<(Value, Value)> {
        let difference = self.difference(a, b)?;
        // The loop over `0..taps.len().min(i + 1)` is cut short near the start, and not near the end.
        let is_causal =
            self.loop_ends.contains(&result) && difference.terms().count() == 2 && difference.constant().abs() <= 1;
        let sign =
            self.sign(&difference, if op == Binary::Max || is_causal { Purpose::Floor } else { Purpose::Ceiling })?;
        Some(if sign.is_lt() { (a, b) } else { (b, a) })
    }

    /// Predicts the condition of a select that gives an index while that is below a limit, as `nth` makes.
    pub(super) fn ceiling(&self, cond: Value, then: Value) -> Option<bool> {
        let Def::Op(Op::Compare(Compare::Lt, index, limit) | Op::Compare(Compare::Gt, limit, index)) =
            self.kernel.def(cond)
        else {
            return None;
        };
        Some(self.sign(&self.difference(index, limit).filter(|_| then == index)?, Purpose::Ceiling)?.is_lt())
    }

    /// Whether a condition seems to split the threads along a line, as `x > y` does, so that most neighbours agree on it.
    pub(super) fn is_boundary(&self, cond: Value) -> bool {
        let Def::Op(Op::Compare(Compare::Lt | Compare::Le | Compare::Gt | Compare::Ge, a, b)) = self.kernel.def(cond)
        else {
            return false;
        };
        let is_slow = |it: Value| {
            self.evolution.polynomial(it).symbols().all(|symbol| match symbol {
                Symbol::Value(value) => self.is_index(symbol) || !self.varies(value),
                Symbol::Trips(_) | Symbol::StepSum(_) => false,
            })
        };
        self.kernel.ty(a).is_int() && is_slow(a) && is_slow(b)
    }

    pub(super) fn quotient(&self, dividend: Value, divisor: Value) -> Option<Quotient> {
        if !self.kernel.ty(dividend).is_int() || self.has_position.get(divisor) {
            return None;
        }
        let (polynomial, limit) = (self.evolution.polynomial(dividend), self.evolution.polynomial(divisor));
        let index = self.unit_index(&polynomial, 1)?;
        let is_steady = |symbol| !matches!(symbol, Symbol::Value(it) if it != index && self.varies(it));
        if !polynomial.symbols().all(is_steady) {
            return None;
        }
        if self.sizes.limits.contains(&(index, limit.without_constant())) && limit.as_constant().is_none() {
            let is_near = |rest: &Polynomial| self.is_linear(rest) && !rest.symbols().any(|it| self.is_extent(it));
            let is_one = || polynomial.minus(&limit).is_some_and(|rest| is_near(&rest));
            return if is_near(&polynomial) { Some(Quotient::Zero) } else { is_one().then_some(Quotient::One) };
        }
        let is_along_x = !self.indices[1..3].contains(&index);
        let has_long_rows =
            limit.as_constant().is_none_or(|it| it > 0 && it % i128::from(MOST_ADJACENT) == 0 || it > MAX_HALO);
        (self.speculation.is_adjacent && is_along_x && has_long_rows).then_some(Quotient::Shared)
    }

    /// Whether the distance between two integers seems to be the same in all the merged threads.
    pub(super) fn move_together(&self, a: Value, b: Value) -> bool {
        let distance = self.evolution.polynomial(a).minus(&self.evolution.polynomial(b));
        distance.is_some_and(|it| !it.symbols().any(|symbol| matches!(symbol, Symbol::Value(it) if self.varies(it))))
    }

    /// Finds the user's argument that an integer equals.
    pub(super) fn argument(&self, value: Value) -> Option<ParamId> {
        let polynomial = self.evolution.polynomial(value);
        let Some(symbol @ Symbol::Value(value)) = polynomial.symbols().next() else { return None };
        let Def::Param(param) = self.kernel.def(value) else { return None };
        (polynomial == symbol.into() && !self.kernel.is_prepared(param)).then_some(param)
    }

    /// Predicts the sign of a [`difference`](Self::difference).
    fn sign(&self, difference: &Polynomial, purpose: Purpose) -> Option<Ordering> {
        let by_index = self.slope(difference)?;
        let opposes = |factor: i128| factor.cmp(&0) == by_index.reverse();
        let opposing = || difference.terms().filter(|term| opposes(term.1)).flat_map(|term| term.0.iter().copied());
        let is_radius = |symbol| !matches!(symbol, Symbol::Value(_)) || self.sizes.radii.contains(&symbol);
        let is_size = |symbol| match (purpose, symbol) {
            // A length that opposes a floor is a window's, as in `i.saturating_sub(taps.len())`.
            (Purpose::Floor, _) => self.sizes.extents.contains(&symbol),
            (Purpose::Ceiling, Symbol::Value(it)) if self.from_length.get(it) && !is_radius(symbol) => true,
            (Purpose::Ceiling | Purpose::Branch, _) => self.is_extent(symbol),
        };
        if opposing().any(is_size) || opposes(difference.constant()) && difference.constant().abs() > MAX_HALO {
            return Some(by_index.reverse());
        }
        // A loop's parameter starts small. Nothing says whether another value is a radius or a size.
        let is_small = |symbol| {
            is_radius(symbol) || matches!(symbol, Symbol::Value(it) if matches!(self.kernel.def(it), Def::Label(_)))
        };
        (purpose == Purpose::Floor || opposing().all(is_small)).then_some(by_index)
    }

    /// Gives `a - b`, if that is linear in the indices with factors that all threads share, and moves one way with
    /// them.
    fn difference(&self, a: Value, b: Value) -> Option<Polynomial> {
        if !self.kernel.ty(a).is_int() {
            return None;
        }
        let difference = self.evolution.polynomial(a).minus(&self.evolution.polynomial(b))?;
        (self.is_linear(&difference) && self.slope(&difference).is_some()).then_some(difference)
    }

    /// Whether a polynomial depends on the thread only through its indices, and stays near them in any loop.
    fn is_linear(&self, polynomial: &Polynomial) -> bool {
        polynomial.symbols().all(|symbol| match symbol {
            Symbol::Value(value) => self.is_index(symbol) || !self.has_position.get(value),
            Symbol::Trips(label) => !self.long_loops.contains(&label),
            Symbol::StepSum(_) => false,
        })
    }

    /// The sign of the terms with an index, if there are some and they agree.
    fn slope(&self, polynomial: &Polynomial) -> Option<Ordering> {
        let mut signs = polynomial
            .terms()
            .filter(|(symbols, _)| symbols.iter().any(|&it| self.is_index(it)))
            .map(|term| term.1.cmp(&0));
        signs.next().filter(|&first| signs.all(|sign| sign == first))
    }

    /// Finds the index that is a term of a polynomial by itself, with this factor.
    fn unit_index(&self, polynomial: &Polynomial, factor: i128) -> Option<Value> {
        polynomial.terms().find_map(|term| match term {
            (&[symbol @ Symbol::Value(index)], found) if found == factor && self.is_index(symbol) => Some(index),
            _ => None,
        })
    }

    fn is_index(&self, symbol: Symbol) -> bool {
        matches!(symbol, Symbol::Value(value) if self.indices.contains(&value))
    }

    /// Whether a symbol is a size of the data, and so greater than nearly every index.
    fn is_extent(&self, symbol: Symbol) -> bool {
        self.sizes.extents.contains(&symbol)
            || matches!(symbol, Symbol::Value(it) if matches!(self.kernel.def(it), Def::Param(it) if self.kernel.is_length(it)))
    }
}

/// Whether an arm is that of a guard, which does nothing but end the thread.
pub(super) fn only_returns(arm: &Body) -> bool {
    arm.stmts.is_empty() && arm.exit == Exit::Return
}
