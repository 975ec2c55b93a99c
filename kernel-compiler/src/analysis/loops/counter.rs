//! Recognises counters, or basic induction variables: the loop parameters to which every iteration adds a step.

use la_arena::ArenaMap;

use super::LoopControl;
use crate::ir::*;

/// A loop's parameter, a pointer or an integer of at least 32 bits, that every back edge moves in the same way.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub(crate) label: Label,
    /// The parameter's value in the first iteration.
    pub(crate) start: Value,
    pub(crate) step: Step,
    /// Whether the step, or a part of it, is subtracted.
    pub(crate) counts_down: bool,
}

/// What one iteration adds to a counter, modulo the counter's type. A pointer's step is in bytes.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Constant(i128),
    /// The step is `amount * scale`. The amount may change from one iteration to the next.
    Variable {
        amount: Value,
        scale: i128,
    },
}

/// The counters of all of a kernel's loops.
pub(crate) struct Counters(ArenaMap<Value, Counter>);

impl Counters {
    /// Finds the counters, and keeps those that `is_wanted` accepts.
    pub(crate) fn of(kernel: &Kernel, is_wanted: impl Fn(Value, Counter) -> bool) -> Self {
        let mut counters = ArenaMap::new();
        for inner in kernel.body.loops() {
            let control = LoopControl::of(inner);
            for &param in &kernel.labels[inner.label].params {
                let counter = control.counter(kernel, param).filter(|&counter| is_wanted(param, counter));
                counters.extend(counter.map(|counter| (param, counter)));
            }
        }
        Self(counters)
    }

    pub(crate) fn get(&self, param: Value) -> Option<Counter> {
        self.0.get(param).copied()
    }
}

impl LoopControl<'_> {
    /// Describes `param`, if it is one of this loop's counters.
    pub(crate) fn counter(&self, kernel: &Kernel, param: Value) -> Option<Counter> {
        let (&Loop { label, ref init, .. }, ty) = (self.source, kernel.ty(param));
        let position = kernel.labels[label].params.iter().position(|&it| it == param)?;
        // Narrower integers are often meant to wrap.
        if ty != Scalar::Ptr && !(ty.is_int() && ty.bits() >= 32) {
            return None;
        }
        let next = self.next_value(kernel, position)?;

        let (mut value, mut sum, mut counts_down) = (next, 0i128, false);
        while value != param {
            let Increment { from, amount, scale } = Increment::of(kernel, value, param)?;
            counts_down |= scale < 0;
            let Some(constant) = kernel.as_const(amount) else {
                let (step, is_alone) = (Step::Variable { amount, scale }, (from, value) == (param, next));
                return is_alone.then_some(Counter { label, start: init[position], step, counts_down });
            };
            (value, sum) = (from, sum.wrapping_add(constant.to_i128().wrapping_mul(scale)));
        }
        let signed = match ty.size() {
            4 => Scalar::I32,
            8 => Scalar::I64,
            _ => Scalar::I128,
        };
        let step = Step::Constant(Const::new(signed, sum as u128).to_i128());
        Some(Counter { label, start: init[position], step, counts_down })
    }

    /// Gives a parameter's value in the next iteration, if all back edges pass one value or copies of one operation.
    fn next_value(&self, kernel: &Kernel, position: usize) -> Option<Value> {
        let mut nexts = self.back_edges.iter().map(|args| args[position]);
        let first = nexts.next()?;
        let is_copy = |next| matches!(kernel.def(next), def @ Def::Op(_) if def == kernel.def(first));
        nexts.all(|next| next == first || is_copy(next)).then_some(first)
    }
}

/// An operation that gives `from + amount * scale`.
struct Increment {
    from: Value,
    amount: Value,
    scale: i128,
}

impl Increment {
    /// Reads the operation that defines `value`. Of a sum's operands, the left is `from` unless the right is `param`.
    fn of(kernel: &Kernel, value: Value, param: Value) -> Option<Self> {
        let (from, amount, scale) = match kernel.def(value) {
            Def::Op(Op::Binary(Binary::Add(_), a, b)) if b == param => (b, a, 1),
            Def::Op(Op::Binary(Binary::Add(_), a, b)) => (a, b, 1),
            Def::Op(Op::Binary(Binary::Sub(_), a, b)) => (a, b, -1),
            Def::Op(Op::Offset { base, index, stride }) => (base, index, stride.into()),
            _ => return None,
        };
        Some(Self { from, amount, scale })
    }
}
