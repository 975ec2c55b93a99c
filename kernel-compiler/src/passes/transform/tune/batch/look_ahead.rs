//! Writes the code that tells from a loop's counters how many of its next iterations will run.

use super::{
    if_convert::Action,
    plan::{Plan, Timing},
};
use crate::{
    ir::*,
    passes::transform::{
        edit::wrapping,
        tune::{
            copy::{Cloner, Emitter},
            fault::{Fault, planted},
        },
    },
};

/// The test `value op limit`, where `value` has a constant stride and `limit` is invariant.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub(super) op: Compare,
    value: Value,
    pub(super) limit: Value,
    pub(super) stride: i64,
    /// The narrower integer that the value is made from. The stride holds only until that wraps.
    narrow: Option<Value>,
}

/// A form of test that one comparison can make for many iterations.
enum Test {
    /// The value moves towards its limit.
    Approaching(Bound),
    /// The value moves away from its limit, so that the test stays false until the value wraps.
    Receding(Bound),
    /// The test is the same in every iteration.
    Invariant,
}

impl Plan {
    /// Lists conditions of which one is true unless `count` iterations from `start` all pass their tests.
    pub(super) fn ends_within(&self, code: &mut Emitter<'_>, start: &[Value], count: u32) -> Vec<Value> {
        let (trials, mut ends) = (self.trials(code, start, count), Vec::new());
        let (first, last) = (&trials[0], count - 1 - u32::from(planted(Fault::LastUntested)));
        for &test in &self.tests {
            let Some(form) = self.form(code.kernel, test) else {
                ends.extend(trials.iter().map(|trial| trial.of(test)));
                continue;
            };
            ends.extend((!matches!(form, Test::Approaching(_))).then_some(first.of(test)));
            for bound in form.ahead(code.kernel) {
                ends.push(bound.is_met_within(code, first, last));
            }
        }
        ends.extend(trials.windows(2).flat_map(|pair| self.clashes(code, pair)));
        ends
    }

    /// Gives a `u32`, at most `most`, such that this many iterations from `start` all pass their tests.
    pub(super) fn room(&self, code: &mut Emitter<'_>, start: &[Value], most: u32) -> Value {
        let trials = self.trials(code, start, most);
        let (first, zero) = (&trials[0], code.kernel.constant(Const::u32(0)));
        let mut room = code.kernel.constant(Const::u32(most));
        for (number, trial) in trials.iter().enumerate().rev() {
            let others = self.tests.iter().filter(|&&test| self.form(code.kernel, test).is_none());
            let mut ends: Vec<_> = others.map(|&test| trial.of(test)).collect();
            ends.extend(number.checked_sub(1).into_iter().flat_map(|before| self.clashes(code, &trials[before..])));
            let then = code.kernel.constant(Const::u32(number as u32));
            room = ends.into_iter().fold(room, |otherwise, cond| code.op(Op::Select { cond, then, otherwise }));
        }
        for &test in &self.tests {
            let Some(form) = self.form(code.kernel, test) else { continue };
            for bound in form.ahead(code.kernel) {
                let allowed = bound.trips_left(code, first, most);
                room = code.op(Op::Binary(Binary::Min, room, allowed));
            }
            room = code.op(Op::Select { cond: first.of(test), then: zero, otherwise: room });
        }
        room
    }

    /// Computes what the counters decide for as many of `count` iterations as their tests need.
    fn trials(&self, code: &mut Emitter<'_>, start: &[Value], count: u32) -> Vec<Cloner> {
        let needs_all = self.tests.iter().any(|&test| self.form(code.kernel, test).is_none())
            || self.updated.iter().any(|&index| self.constant_stride(code.kernel, index).is_none());
        self.count_ahead(code, start, if needs_all { count } else { 1 })
    }

    /// Computes the early values that the counters alone decide, for each of `count` iterations. Nothing shows yet that
    /// those iterations run, so the arithmetic wraps.
    pub(super) fn count_ahead(&self, code: &mut Emitter<'_>, start: &[Value], count: u32) -> Vec<Cloner> {
        let mut state = start.to_vec();
        let iteration = |_| {
            let mut copy = self.entering(&state);
            for step in &self.steps {
                if let Action::Compute { value, op } = step.action
                    && self.early.contains(&value)
                    && self.timing(value) <= Timing::Counted
                {
                    let result = code.op(wrapping(op).map(|operand| copy.of(operand)));
                    copy.values.insert(value, result);
                }
            }
            state = self.carried.iter().map(|&(_, next)| copy.of(next)).collect();
            copy
        };
        (0..count).map(iteration).collect()
    }

    /// Starts the copy of an iteration whose parameters have these values.
    pub(super) fn entering(&self, state: &[Value]) -> Cloner {
        let mut copy = Cloner::default();
        copy.values.extend(self.carried.iter().map(|&(param, _)| param).zip(state.iter().copied()));
        copy
    }

    /// Lists conditions of which one is true unless each updated element lies beyond that of the iteration before.
    fn clashes(&self, code: &mut Emitter<'_>, pair: &[Cloner]) -> Vec<Value> {
        let unsure = self.updated.iter().filter(|&&index| self.constant_stride(code.kernel, index).is_none());
        let pairs: Vec<_> = unsure.map(|&index| (pair[0].of(index), pair[1].of(index))).collect();
        pairs.into_iter().map(|(before, after)| code.op(Op::Compare(Compare::Ge, before, after))).collect()
    }

    /// Whether a test ends batches only where it ends the loop. A longer stride than 1 could wrap past its limit.
    pub(super) fn is_counted_exactly(&self, kernel: &Kernel, test: Value) -> bool {
        matches!(
            self.form(kernel, test),
            Some(Test::Approaching(Bound { op: Compare::Ge | Compare::Le, stride: -1 | 1, narrow: None, .. }))
        )
    }

    fn form(&self, kernel: &Kernel, test: Value) -> Option<Test> {
        use Compare::*;
        if self.is_invariant(test) {
            return Some(Test::Invariant);
        }
        let bound = self.comparison(kernel, test)?;
        match (bound.op, bound.stride > 0) {
            (Eq, _) | (Ge | Gt, true) | (Le | Lt, false) => Some(Test::Approaching(bound)),
            (Le | Lt, true) | (Ge | Gt, false) => Some(Test::Receding(bound)),
            (Ne, _) => None,
        }
    }

    pub(super) fn comparison(&self, kernel: &Kernel, test: Value) -> Option<Bound> {
        let (op, a, b) = match *self.ops.get(&test)? {
            Op::Compare(op, a, b) => (op, a, b),
            Op::Unary(Unary::Not, inner) => match *self.ops.get(&inner)? {
                Op::Compare(op, a, b) if kernel.ty(a).is_int() => (op.negated(), a, b),
                _ => return None,
            },
            _ => return None,
        };
        let (op, value, limit) = if self.is_invariant(b) { (op, a, b) } else { (op.swapped(), b, a) };
        let narrow = self.widened.get(&value).copied();
        let stride = self.constant_stride(kernel, narrow.unwrap_or(value)).filter(|_| self.is_invariant(limit))?;
        Some(Bound { op, value, limit, stride, narrow })
    }
}

impl Test {
    /// Lists the bounds that a later iteration can meet, if the first does not.
    fn ahead(self, kernel: &mut Kernel) -> Vec<Bound> {
        let bound = match self {
            Test::Approaching(bound) => bound,
            Test::Receding(bound) => bound.wrap(kernel),
            Test::Invariant => return Vec::new(),
        };
        [bound].into_iter().chain(bound.narrow.map(|value| Bound { value, ..bound }.wrap(kernel))).collect()
    }
}

impl Bound {
    /// Gives the test that the value has reached the end of its type's range.
    fn wrap(self, kernel: &mut Kernel) -> Self {
        let ty = kernel.ty(self.value);
        let (op, edge) =
            if self.stride > 0 { (Compare::Ge, Const::max_of(ty)) } else { (Compare::Le, Const::min_of(ty)) };
        Self { op, limit: kernel.constant(edge), ..self }
    }

    /// Gives a condition that is true if the test is, in the iteration `first` or in one of the `more` after it.
    fn is_met_within(self, code: &mut Emitter<'_>, first: &Cloner, more: u32) -> Value {
        let (ty, span) = (code.kernel.ty(self.value), self.stride.unsigned_abs() as u32 * more);
        if self.op == Compare::Eq {
            let distance = self.distance(code, first);
            let span = code.kernel.constant(Const::new(code.kernel.ty(distance), span.into()));
            return code.op(Op::Compare(Compare::Le, distance, span));
        }
        // The limit moves instead of the value, since that is done once, before the loop.
        let span = span.saturating_sub(self.is_strict().into());
        let (clamp, edge, shift, op) = match self.stride > 0 {
            true => {
                (Binary::Max, Const::min_of(ty).bits() + u128::from(span), Binary::Sub(Overflow::Never), Compare::Ge)
            }
            false => {
                (Binary::Min, Const::max_of(ty).bits() - u128::from(span), Binary::Add(Overflow::Never), Compare::Le)
            }
        };
        let edge = code.kernel.constant(Const::new(ty, edge));
        let limit = code.op(Op::Binary(clamp, first.of(self.limit), edge));
        let limit = code.with_number(shift, limit, span);
        code.op(Op::Compare(op, first.of(self.value), limit))
    }

    /// Counts, as a `u32` up to `most`, the iterations from `first` in which the test is sure to be false. The result
    /// means nothing if `first` is beyond the limit already.
    fn trips_left(self, code: &mut Emitter<'_>, first: &Cloner, most: u32) -> Value {
        let (distance, stride) = (self.distance(code, first), self.stride.unsigned_abs() as u32);
        let near = code.with_number(Binary::Min, distance, most * stride);
        let near = code.op(Op::Convert(Scalar::U32, near));
        let rounding = stride - 1 + u32::from(self.is_strict() || planted(Fault::RoomForOneMore));
        let rounded = code.with_number(Binary::Add(Overflow::Never), near, rounding);
        code.with_number(Binary::Div, rounded, stride)
    }

    /// Gives how far the value has to move to equal the limit, as an unsigned number.
    fn distance(self, code: &mut Emitter<'_>, first: &Cloner) -> Value {
        let (value, limit) = (first.of(self.value), first.of(self.limit));
        let (to, from) = if self.stride > 0 { (limit, value) } else { (value, limit) };
        let distance = code.op(Op::Binary(Binary::Sub(Overflow::Wraps), to, from));
        let unsigned = if code.kernel.ty(value).bits() == 32 { Scalar::U32 } else { Scalar::U64 };
        code.op(Op::Convert(unsigned, distance))
    }

    /// Whether a value that equals the limit still passes.
    fn is_strict(self) -> bool {
        matches!(self.op, Compare::Gt | Compare::Lt)
    }
}
