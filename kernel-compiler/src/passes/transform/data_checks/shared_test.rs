//! Tests whether any of several conditions is true, in fewer comparisons than they have.

use crate::{
    ir::*,
    passes::transform::{
        edit::Emitter,
        prove::fault::{Fault, planted},
    },
};

/// The most parts of a condition that are told apart. A batch has no more checks than this.
const MAX_PARTS: usize = 128;

/// The condition that one of several others is true.
pub(super) struct SharedTest {
    ranges: Vec<Range>,
    /// The alternatives that test no index.
    others: Vec<Value>,
    /// Whether some of the ranges have been joined.
    has_joined: bool,
}

/// The condition that all `guards` hold, and that one of the indices from `first` to `first + span` is at least `limit`.
struct Range {
    guards: Vec<Value>,
    first: Value,
    /// The value that `first` is a constant from, and that constant.
    base: (Value, i128),
    span: u32,
    limit: Value,
}

impl SharedTest {
    pub(super) fn of(kernel: &Kernel, conds: &[Value]) -> Self {
        let (mut ranges, mut others) = (Vec::new(), Vec::new());
        for alternative in conds.iter().flat_map(|&cond| parts(kernel, cond, Binary::Or)) {
            match Range::of(kernel, alternative) {
                Some(range) => ranges.push(range),
                None => others.push(alternative),
            }
        }
        let count = ranges.len();
        ranges.sort_by(|a, b| (&a.guards, a.limit, a.base).cmp(&(&b.guards, b.limit, b.base)));
        ranges.dedup_by(|next, range| range.take_in(next));
        Self { has_joined: ranges.len() < count, ranges, others }
    }

    /// Whether the test takes fewer instructions than its conditions.
    pub(super) fn gains(&self, kernel: &Kernel) -> bool {
        self.has_joined || self.splits(kernel)
    }

    /// Whether the high halves of 64-bit indices are tested together.
    fn splits(&self, kernel: &Kernel) -> bool {
        self.ranges.iter().filter(|range| range.narrow_limit(kernel).is_some()).count() > 1
    }

    /// Computes the test, and makes it true also where `excess`, a `u32`, is not zero. `value` gives what stands for each
    /// of the values that the test is made of.
    pub(super) fn write(
        &self,
        code: &mut Emitter<'_>,
        excess: Option<Value>,
        mut value: impl FnMut(&mut Emitter<'_>, Value) -> Value,
    ) -> Value {
        let mut alternatives = Vec::from_iter(self.others.iter().map(|&other| value(code, other)));
        let (splits, mut high_halves) = (self.splits(code.kernel), Vec::from_iter(excess));
        for range in &self.ranges {
            let (mut first, mut limit) = (value(code, range.first), range.limit);
            if let Some(narrow) = range.narrow_limit(code.kernel).filter(|_| splits) {
                let shift = code.kernel.constant(Const::u32(32));
                let high = code.op(Op::Binary(Binary::Shr, first, shift));
                let high = code.op(Op::Convert(Scalar::U32, high));
                high_halves.extend((!planted(Fault::IgnoreHighHalves)).then_some(high));
                (first, limit) = (code.op(Op::Convert(Scalar::U32, first)), narrow);
            }
            limit = value(code, limit);
            if range.span > 0 {
                if !planted(Fault::SharedLimitWraps) {
                    limit = code.with_number(Binary::Max, limit, range.span);
                }
                limit = code.with_number(Binary::Sub(Overflow::Wraps), limit, range.span);
            }
            let mut conds = Vec::from_iter(range.guards.iter().map(|&guard| value(code, guard)));
            conds.push(code.op(Op::Compare(Compare::Ge, first, limit)));
            alternatives.extend(code.reduce(Binary::And, conds));
        }
        if let Some(high) = code.reduce(Binary::Or, high_halves) {
            let zero = code.kernel.constant(Const::u32(0));
            alternatives.push(code.op(Op::Compare(Compare::Ne, high, zero)));
        }
        code.reduce(Binary::Or, alternatives).expect("there is a condition")
    }
}

impl Range {
    fn of(kernel: &Kernel, cond: Value) -> Option<Self> {
        let mut guards = parts(kernel, cond, Binary::And);
        let bound = |(position, &part): (usize, &Value)| match kernel.def(part) {
            Def::Op(Op::Compare(Compare::Ge, index, limit) | Op::Compare(Compare::Le, limit, index)) => {
                matches!(kernel.ty(index), Scalar::U32 | Scalar::U64).then_some((position, index, limit))
            }
            _ => None,
        };
        let (position, first, limit) = guards.iter().enumerate().rev().find_map(bound)?;
        guards.remove(position);
        guards.sort();
        Some(Self { guards, first, base: displaced(kernel, first), span: 0, limit })
    }

    /// Extends this range with an index that it has or that follows it, and tells whether it did. With no gap between
    /// them, the indices cannot wrap without one being at least the limit.
    fn take_in(&mut self, next: &Self) -> bool {
        let distance = next.base.1 - self.base.1;
        let is_alike = (&self.guards, self.limit, self.base.0) == (&next.guards, next.limit, next.base.0);
        let follows = is_alike && distance <= i128::from(self.span) + 1;
        if follows {
            self.span = distance as u32;
        }
        follows
    }

    /// Gives the `u32` that a 64-bit limit is extended from, unless the range has guards.
    fn narrow_limit(&self, kernel: &Kernel) -> Option<Value> {
        let Def::Op(Op::Convert(Scalar::U64, narrow)) = kernel.def(self.limit) else { return None };
        (kernel.ty(narrow) == Scalar::U32 && self.guards.is_empty()).then_some(narrow)
    }
}

/// Writes an integer as another plus a constant, modulo its type.
fn displaced(kernel: &Kernel, mut value: Value) -> (Value, i128) {
    let mut distance = 0;
    while let Def::Op(Op::Binary(op @ (Binary::Add(_) | Binary::Sub(_)), base, step)) = kernel.def(value)
        && let Some(step) = kernel.as_const(step)
    {
        // A constant near its type's end stands for a negative one.
        let signed = if step.ty().bits() == 32 { Scalar::I32 } else { Scalar::I64 };
        let step = Const::new(signed, step.bits()).to_i128();
        (value, distance) = (base, distance + if matches!(op, Binary::Add(_)) { step } else { -step });
    }
    (value, distance)
}

/// Lists the conditions that `cond` joins with `op`, from the left.
fn parts(kernel: &Kernel, cond: Value, op: Binary) -> Vec<Value> {
    let (mut pending, mut parts) = (vec![cond], Vec::new());
    while let Some(cond) = pending.pop() {
        match kernel.def(cond) {
            Def::Op(Op::Binary(found, a, b)) if found == op && parts.len() + pending.len() < MAX_PARTS => {
                pending.extend([b, a]);
            }
            _ => parts.push(cond),
        }
    }
    parts
}
