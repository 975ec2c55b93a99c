//! The tests that merged threads make before anything else, so that none of them comes after a store or inside a loop.
//!
//! A value that follows from the indices and the arguments is computed again at the kernel's start. One that also
//! follows from a loop's counter is bounded there, by interval arithmetic. So is an index, over all the merged threads,
//! where that lets one test serve them all.

use rustc_hash::FxHashMap;

use super::{
    copy::Emitter,
    divide::unless_zero,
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
    ranges: FxHashMap<(Value, Scope), Range>,
    in_leader: FxHashMap<Value, Value>,
}

/// The threads for which a range holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    Thread,
    MergedThreads,
}

/// Values of the prologue between which a value of the kernel always lies. A `bool` counts as 0 or 1.
#[derive(Clone, Copy)]
struct Range {
    low: Value,
    high: Value,
    /// A condition under which the bounds mean nothing, because arithmetic wraps between them.
    doubt: Option<Value>,
    /// What moves the value between its bounds: a bit for each axis, and [`Range::COUNTERS`].
    causes: u8,
}

impl Range {
    const COUNTERS: u8 = 1 << 3;

    fn exactly(value: Value) -> Self {
        Self { low: value, high: value, doubt: None, causes: 0 }
    }

    fn is_exact(self) -> bool {
        self.causes == 0
    }
}

impl Prologue {
    /// Starts a prologue that makes one test for all the merged threads along the `spanned` axes, where it can.
    pub(super) fn new(Position { indices, leader, last }: Position, spanned: [bool; 3]) -> Self {
        let mut ranges = FxHashMap::default();
        for value in [indices, leader, last].concat() {
            ranges.extend([Scope::Thread, Scope::MergedThreads].map(|scope| ((value, scope), Range::exactly(value))));
        }
        for axis in (0..3).filter(|&axis| spanned[axis]) {
            let high = if planted(Fault::LeaderOnly) { leader[axis] } else { last[axis] };
            let range = Range { low: leader[axis], high, doubt: None, causes: 1 << axis };
            ranges.insert((indices[axis], Scope::MergedThreads), range);
        }
        let in_leader = [indices, leader, last].concat().into_iter().zip([leader, leader, last].concat()).collect();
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
        self.ranges.insert((value, Scope::Thread), Range::exactly(value));
        value
    }

    /// Makes a thread bail out if two of the prologue's integers or `bool`s pass `test`.
    pub(super) fn bail_out_if(&mut self, kernel: &mut Kernel, a: Value, test: Compare, b: Value) {
        let passes = self.op(kernel, Op::Compare(test.negated(), a, b));
        let is_tested = self.expect(kernel, &[passes]);
        debug_assert!(is_tested, "the prologue knows its own values");
    }

    /// Makes a thread bail out unless each condition is true wherever the kernel computes it. If the prologue cannot
    /// tell that of one of them, it tests none and gives `false`.
    pub(super) fn expect(&mut self, kernel: &mut Kernel, conds: &[Value]) -> bool {
        let widest = |&cond: &Value| {
            [Scope::MergedThreads, Scope::Thread].into_iter().find_map(|it| self.range(kernel, cond, it, MAX_DEPTH))
        };
        let ranges: Option<Vec<_>> = conds.iter().map(widest).collect();
        for &Range { low, doubt, .. } in ranges.iter().flatten() {
            let may_fail = self.op(kernel, Op::Unary(Unary::Not, low));
            self.doubts.extend(doubt.into_iter().chain([may_fail]));
        }
        ranges.is_some()
    }

    /// Computes a value of the kernel in the prologue, if it follows from the indices and the arguments.
    pub(super) fn compute(&mut self, kernel: &mut Kernel, value: Value) -> Option<Value> {
        self.range(kernel, value, Scope::Thread, MAX_DEPTH).filter(|range| range.is_exact()).map(|range| range.low)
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
        let range = Range { low: start, high, doubt: None, causes: Range::COUNTERS };
        self.ranges.extend([Scope::Thread, Scope::MergedThreads].map(|scope| ((counter, scope), range)));
    }

    fn range(&mut self, kernel: &mut Kernel, value: Value, scope: Scope, depth: u32) -> Option<Range> {
        if let Some(&known) = self.ranges.get(&(value, scope)) {
            return Some(known);
        }
        let (op, depth) = match kernel.def(value) {
            def if def.is_ambient() => return Some(Range::exactly(value)),
            Def::Op(op) => (op, depth.checked_sub(1)?),
            _ => return None,
        };
        let range = match op {
            Op::Select { then, otherwise, .. } if then == otherwise => self.range(kernel, then, scope, depth)?,
            _ if may_be_undefined(kernel, op) => return None,
            _ => {
                let (mut is_known, mut is_exact) = (true, true);
                let op = op.map(|operand| {
                    let range = if is_known { self.range(kernel, operand, scope, depth) } else { None };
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
        self.ranges.insert((value, scope), range);
        Some(range)
    }

    /// Bounds an operation of which some operand is not exact.
    fn bound(&mut self, kernel: &mut Kernel, op: Op<Range>) -> Option<Range> {
        let (mut doubts, mut causes, mut are_related) = (Vec::new(), 0, false);
        op.for_each_operand(|operand| {
            doubts.extend(operand.doubt);
            are_related |= causes & operand.causes != 0;
            causes |= operand.causes;
        });
        let (lows, highs) = (op.map(|it| it.low), op.map(|it| it.high));
        let (low, high, may_wrap) = match op {
            // Bounds would take such operands to move apart, and a test of them could fail in every thread.
            Op::Binary(Add(_) | Sub(_), ..) | Op::Compare(..) if are_related => return None,
            Op::Binary(step @ (Add(_) | Sub(_)), a, b) => {
                let (least, most) = if matches!(step, Add(_)) { (b.low, b.high) } else { (b.high, b.low) };
                let [low, middle, high] = [(a.low, least), (a.high, least), (a.high, most)]
                    .map(|(a, b)| self.op(kernel, Op::Binary(step, a, b)));
                // Each of the two moves is shorter than the type, so it has wrapped just if its ends are out of order.
                if !planted(Fault::NeverWraps) {
                    doubts.extend([(low, middle), (middle, high)].map(|(a, b)| self.op(kernel, Op::Compare(Gt, a, b))));
                }
                return Some(Range { low, high, doubt: self.any(kernel, doubts), causes });
            }
            Op::Binary(Mul(_), a, b) => {
                let (ty, factor) =
                    (kernel.ty(a.low), kernel.as_const(b.low).filter(|it| b.is_exact() && it.to_i128() > 0)?);
                let most = Const::new(ty, Const::max_of(ty).bits() / factor.bits());
                for (end, test, limit) in [(a.low, Lt, Const::zero(ty)), (a.high, Gt, most)] {
                    let limit = kernel.constant(limit);
                    doubts.push(self.op(kernel, Op::Compare(test, end, limit)));
                }
                (lows, highs, false)
            }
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
            Op::Compare(test @ (Eq | Ne), a, b) => {
                let mut either = |test| {
                    let ends =
                        [(a.high, b.low), (b.high, a.low)].map(|(a, b)| self.op(kernel, Op::Compare(test, a, b)));
                    self.op(kernel, Op::Binary(Or, ends[0], ends[1]))
                };
                let (must_differ, may_differ) = (either(Lt), either(Ne));
                if test == Ne {
                    return Some(Range { low: must_differ, high: may_differ, doubt: self.any(kernel, doubts), causes });
                }
                (Op::Unary(Unary::Not, may_differ), Op::Unary(Unary::Not, must_differ), false)
            }
            _ => return None,
        };
        let (low, high) = (self.op(kernel, low), self.op(kernel, high));
        if may_wrap {
            doubts.push(self.op(kernel, Op::Compare(Gt, low, high)));
        }
        Some(Range { low, high, doubt: self.any(kernel, doubts), causes })
    }

    fn any(&mut self, kernel: &mut Kernel, conds: Vec<Value>) -> Option<Value> {
        conds.into_iter().reduce(|a, b| self.op(kernel, Op::Binary(Or, a, b)))
    }
}

/// Whether an operation is a division that must stay behind its checks.
pub(super) fn may_be_undefined(kernel: &Kernel, op: Op) -> bool {
    let Op::Binary(Div | Rem, dividend, divisor) = op else { return false };
    let least = |value| match kernel.def(value) {
        Def::Op(Op::Binary(Max, _, least)) => kernel.as_const(least).map(Const::to_i128),
        _ => kernel.as_const(value).map(Const::to_i128),
    };
    let cannot_overflow = kernel.ty(dividend).is_unsigned() || least(dividend).is_some_and(|it| it >= 0);
    let is_safe = least(divisor).is_some_and(|it| it > 0) || unless_zero(kernel, divisor).is_some() && cannot_overflow;
    kernel.ty(divisor).is_int() && !is_safe
}
