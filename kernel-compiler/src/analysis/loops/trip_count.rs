//! Counts a loop's iterations by running its parameters on constants.
//!
//! That serves any step, either direction and triangular nests, and the caller's limit bounds its cost.

use rustc_hash::FxHashMap;

use super::LoopControl;
use crate::ir::*;

/// The longest chain of operations from a parameter to its test or its next value. Adding a constant counts as one, since
/// an unrolled loop does that once in each copy.
const MAX_DEPTH: u32 = 6 * OPERATION_DEPTH;
/// What any other operation counts as. It may double the work of following the chain.
const OPERATION_DEPTH: u32 = 4;

/// Counts how often a loop repeats, up to `most`. It gives `None` if constants do not decide that.
pub(crate) fn trip_count(kernel: &Kernel, source: &Loop, most: u64) -> Option<u64> {
    Some(LoopEvaluator::new(kernel).iterations(&LoopControl::of(source), most)?.len() as u64)
}

/// The values of a loop's parameters in one iteration, as far as they are known.
pub(crate) type LoopState = Vec<Option<Const>>;

/// Runs loops on constants. It remembers the iterations that it has entered, so an inner loop may depend on an outer
/// one.
pub(crate) struct LoopEvaluator<'a> {
    kernel: &'a Kernel,
    known_params: FxHashMap<Value, Const>,
}

impl<'a> LoopEvaluator<'a> {
    pub(crate) fn new(kernel: &'a Kernel) -> Self {
        Self { kernel, known_params: FxHashMap::default() }
    }

    /// Lists the states of the first `most` iterations. It gives `None` if constants do not decide when the loop ends.
    pub(crate) fn iterations(&mut self, control: &LoopControl<'_>, most: u64) -> Option<Vec<LoopState>> {
        let mut state: LoopState = control.source.init.iter().map(|&value| self.evaluate(value, MAX_DEPTH)).collect();
        let (exit_tests, mut iterations) = (control.exit_tests(), Vec::new());
        while (iterations.len() as u64) < most {
            self.enter(control.source.label, &state);
            let ends = |&(cond, outcome)| Some(self.evaluate(cond, MAX_DEPTH)?.is_true() == outcome);
            if exit_tests.iter().filter_map(ends).reduce(|a, b| a || b)? {
                break;
            }
            let next =
                (0..state.len()).map(|index| state[index].and_then(|_| self.next_value(control, index))).collect();
            // A loop that makes no progress waits for something else.
            if next == state {
                return None;
            }
            iterations.push(std::mem::replace(&mut state, next));
        }
        Some(iterations)
    }

    /// Gives a loop's parameters their values in one iteration. Those past the end of `state` become unknown.
    pub(crate) fn enter(&mut self, label: Label, state: &[Option<Const>]) {
        for (index, &param) in self.kernel.labels[label].params.iter().enumerate() {
            match state.get(index) {
                Some(&Some(constant)) => self.known_params.insert(param, constant),
                Some(None) | None => self.known_params.remove(&param),
            };
        }
    }

    fn next_value(&self, control: &LoopControl<'_>, index: usize) -> Option<Const> {
        let values = control.back_edges.iter().map(|args| self.evaluate(args[index], MAX_DEPTH));
        values.reduce(|a, b| a.filter(|_| a == b))?
    }

    fn evaluate(&self, value: Value, depth: u32) -> Option<Const> {
        let is_step = matches!(
            self.kernel.def(value),
            Def::Op(Op::Binary(Binary::Add(_) | Binary::Sub(_), _, amount)) if self.kernel.as_const(amount).is_some()
        );
        let operand = |operand| self.evaluate(operand, depth.checked_sub(if is_step { 1 } else { OPERATION_DEPTH })?);
        match self.kernel.def(value) {
            Def::Const(constant) => Some(constant),
            Def::Label(_) => self.known_params.get(&value).copied(),
            Def::Op(op) => {
                let mut known = true;
                let op = op.map(|value| {
                    let constant = if known { operand(value) } else { None };
                    known = constant.is_some();
                    constant.unwrap_or(Const::bool(false))
                });
                known.then(|| op.evaluate())?
            }
            Def::Param(_) | Def::Builtin(_) | Def::Base(_) | Def::Effect => None,
        }
    }
}
