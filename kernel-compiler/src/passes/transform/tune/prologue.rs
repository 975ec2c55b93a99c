//! The tests that merged threads make before anything else, so that none of them comes after a store or inside a loop.
//!
//! A value that follows from the indices and the arguments is computed again at the kernel's start. One that also
//! follows from a loop's counter is bounded there, by interval arithmetic.

use rustc_hash::FxHashMap;

use super::{
    copy::Emitter,
    fault::{Fault, planted},
    regroup::Position,
};
use crate::{
    ir::{Binary::*, Compare::*, *},
    passes::transform::edit::wrapping,
};

/// The longest chain of operations that is followed. It bounds the recursion, and no index needs as many.
const MAX_DEPTH: u32 = 48;

/// Code for a kernel's start, which is safe to run in any thread.
pub(super) struct Prologue {
    stmts: Vec<Stmt>,
    /// The conditions under which a thread must bail out.
    doubts: Vec<Value>,
    ranges: FxHashMap<Value, Range>,
    in_leader: FxHashMap<Value, Value>,
}

/// Values of the prologue between which a value of the kernel always lies. A `bool` counts as 0 or 1.
#[derive(Clone, Copy)]
pub(super) struct Range {
    low: Value,
    high: Value,
    /// A condition under which the bounds mean nothing, because arithmetic wraps between them.
    doubt: Option<Value>,
}

impl Range {
    fn exactly(value: Value) -> Self {
        Self { low: value, high: value, doubt: None }
    }

    fn is_exact(self) -> bool {
        self.low == self.high && self.doubt.is_none()
    }
}

impl Prologue {
    pub(super) fn new(position: Position) -> Self {
        let ranges = position.indices.into_iter().chain(position.leader).map(|it| (it, Range::exactly(it))).collect();
        let in_leader = position.indices.into_iter().chain(position.leader).zip(position.leader.repeat(2)).collect();
        Self { stmts: Vec::new(), doubts: Vec::new(), ranges, in_leader }
    }

    /// Gives the prologue's statements, the last of which bails out if there is any doubt.
    pub(super) fn finish(self, kernel: &mut Kernel, bail_out: &Exit) -> Vec<Stmt> {
        let mut code = Emitter { stmts: self.stmts, at: kernel.at, kernel };
        code.leave_if_any(self.doubts, bail_out.clone());
        code.stmts
    }

    /// Adds an operation on the prologue's own values.
    pub(super) fn op(&mut self, kernel: &mut Kernel, op: Op) -> Value {
        let value = kernel.new_op(wrapping(op));
        self.stmts.push(kernel.new_stmt(StmtKind::Let(value), kernel.at));
        self.ranges.insert(value, Range::exactly(value));
        value
    }

    /// Makes a thread bail out if two of the prologue's values pass `test`.
    pub(super) fn bail_out_if(&mut self, kernel: &mut Kernel, a: Value, test: Compare, b: Value) {
        let doubt = self.op(kernel, Op::Compare(test, a, b));
        self.doubts.push(doubt);
    }

    /// Makes a thread bail out unless each condition is true wherever the kernel computes it. If the prologue cannot
    /// tell that of one of them, it tests none and gives `false`.
    pub(super) fn expect(&mut self, kernel: &mut Kernel, conds: &[Value]) -> bool {
        let ranges: Option<Vec<_>> = conds.iter().map(|&cond| self.range(kernel, cond, MAX_DEPTH)).collect();
        for &Range { low, doubt, .. } in ranges.iter().flatten() {
            let may_fail = self.op(kernel, Op::Unary(Unary::Not, low));
            self.doubts.extend(doubt.into_iter().chain([may_fail]));
        }
        ranges.is_some()
    }

    /// Computes a value of the kernel in the prologue, if it follows from the indices and the arguments.
    pub(super) fn compute(&mut self, kernel: &mut Kernel, value: Value) -> Option<Value> {
        self.range(kernel, value, MAX_DEPTH).filter(|range| range.is_exact()).map(|range| range.low)
    }

    /// Gives what one of the prologue's values is in the first of the merged threads.
    pub(super) fn in_leader(&mut self, kernel: &mut Kernel, value: Value) -> Value {
        if let Some(&known) = self.in_leader.get(&value) {
            return known;
        }
        let Def::Op(op) = kernel.def(value) else { return value };
        let moved = op.map(|operand| self.in_leader(kernel, operand));
        let result = if moved == op { value } else { self.op(kernel, moved) };
        self.in_leader.insert(value, result);
        result
    }

    /// Notes that a counter is in `start..end` from now on. Both are the prologue's values.
    pub(super) fn bound_counter(&mut self, kernel: &mut Kernel, counter: Value, start: Value, end: Value) {
        let step = 1 + u128::from(planted(Fault::ShortRange));
        let step = kernel.constant(Const::new(kernel.ty(end), step));
        let high = self.op(kernel, Op::Binary(Sub(Overflow::Wraps), end, step));
        // If the loop has no iteration then the counter has no value, and any bounds are right.
        self.ranges.insert(counter, Range { low: start, high, doubt: None });
    }

    fn range(&mut self, kernel: &mut Kernel, value: Value, depth: u32) -> Option<Range> {
        if let Some(&known) = self.ranges.get(&value) {
            return Some(known);
        }
        let (op, depth) = match kernel.def(value) {
            def if def.is_ambient() => return Some(Range::exactly(value)),
            Def::Op(op) => (op, depth.checked_sub(1)?),
            _ => return None,
        };
        let range = match op {
            Op::Select { then, otherwise, .. } if then == otherwise => self.range(kernel, then, depth)?,
            _ if may_be_undefined(kernel, op) => return None,
            _ => {
                let (mut is_known, mut is_exact) = (true, true);
                let op = op.map(|operand| {
                    let range = if is_known { self.range(kernel, operand, depth) } else { None };
                    is_known = range.is_some();
                    is_exact &= range.is_some_and(Range::is_exact);
                    range.unwrap_or(Range::exactly(operand))
                });
                match (is_known, is_exact) {
                    (false, _) => return None,
                    (true, true) => Range::exactly(self.op(kernel, op.map(|it| it.low))),
                    (true, false) => self.bound(kernel, op)?,
                }
            }
        };
        self.ranges.insert(value, range);
        Some(range)
    }

    /// Bounds an operation of which some operand is not exact.
    fn bound(&mut self, kernel: &mut Kernel, op: Op<Range>) -> Option<Range> {
        let mut doubts = Vec::new();
        op.for_each_operand(|operand| doubts.extend(operand.doubt));
        let (lows, highs) = (op.map(|it| it.low), op.map(|it| it.high));
        let (low, high, may_wrap) = match op {
            // A range that is only moved is shorter than its type, so it has wrapped just if its ends are out of order.
            Op::Binary(Add(_), a, b) if a.is_exact() || b.is_exact() => (lows, highs, true),
            Op::Binary(Sub(_), _, b) if b.is_exact() => (lows, highs, true),
            Op::Binary(Sub(_), a, _) if a.is_exact() => (highs, lows, true),
            Op::Binary(Min | Max, ..) => (lows, highs, false),
            Op::Binary(And | Or, a, _) if kernel.ty(a.low) == Scalar::Bool => (lows, highs, false),
            Op::Unary(Unary::Not, _) => (highs, lows, false),
            Op::Convert(to, a) if to.is_int() && kernel.ty(a.low).is_int() => {
                let from = kernel.ty(a.low);
                for end in [a.low, a.high].into_iter().filter(|_| to.bits() < from.bits()) {
                    let narrow = self.op(kernel, Op::Convert(to, end));
                    let back = self.op(kernel, Op::Convert(from, narrow));
                    doubts.push(self.op(kernel, Op::Compare(Ne, back, end)));
                }
                (lows, highs, true)
            }
            Op::Compare(test @ (Lt | Le), a, b) => {
                (Op::Compare(test, a.high, b.low), Op::Compare(test, a.low, b.high), false)
            }
            Op::Compare(test @ (Gt | Ge), a, b) => {
                (Op::Compare(test, a.low, b.high), Op::Compare(test, a.high, b.low), false)
            }
            _ => return None,
        };
        let (low, high) = (self.op(kernel, low), self.op(kernel, high));
        if may_wrap && !planted(Fault::NeverWraps) {
            doubts.push(self.op(kernel, Op::Compare(Gt, low, high)));
        }
        let doubt = doubts.into_iter().reduce(|a, b| self.op(kernel, Op::Binary(Or, a, b)));
        Some(Range { low, high, doubt })
    }
}

/// Whether an operation is a division that must stay behind its checks.
pub(super) fn may_be_undefined(kernel: &Kernel, op: Op) -> bool {
    let Op::Binary(Div | Rem, _, divisor) = op else { return false };
    let least = match kernel.def(divisor) {
        Def::Op(Op::Binary(Max, _, least)) => least,
        _ => divisor,
    };
    kernel.ty(divisor).is_int() && kernel.as_const(least).is_none_or(|least| least.to_i128() <= 0)
}
