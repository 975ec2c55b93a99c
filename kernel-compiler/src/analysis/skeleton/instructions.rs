//! Estimates the instructions that a statement becomes, from the throughputs in NVIDIA's programming guide.

use rustc_hash::FxHashSet;

use crate::{
    analysis::{
        loops::{LoopControl, trip_count},
        provenance::Provenance,
    },
    ir::*,
};

/// The cost of a conversion or an approximate function, whose unit has an eighth of the arithmetic units' width but
/// works beside them.
const SPECIAL: f32 = 4.0;
/// The length of the sequence for an exact division or square root of `f32`s, and for a division of 32-bit integers.
const FLOAT_DIVISION: f32 = 10.0;
const INTEGER_DIVISION: f32 = 20.0;
/// The most iterations of a loop that the back end is taken to unroll fully.
const UNROLLED_TRIPS: u64 = 32;

pub(super) struct Instructions<'a> {
    kernel: &'a Kernel,
    /// The values that become constants when the back end unrolls the short loops.
    folded: FxHashSet<Value>,
}

impl<'a> Instructions<'a> {
    pub(super) fn of(kernel: &'a Kernel) -> Self {
        let mut result = Self { kernel, folded: FxHashSet::default() };
        for inner in kernel.body.loops() {
            if trip_count(kernel, inner, UNROLLED_TRIPS + 1).is_some_and(|trips| trips <= UNROLLED_TRIPS) {
                let control = LoopControl::of(inner);
                let is_constant = |&param: &Value| {
                    control.counter(kernel, param).is_some_and(|it| kernel.as_const(it.start).is_some())
                };
                result.folded.extend(kernel.labels[inner.label].params.iter().copied().filter(is_constant));
            }
        }
        kernel.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Let(value) = stmt.kind {
                let mut is_folded = true;
                kernel.op_of(value).for_each_operand(|operand| is_folded &= result.is_constant(operand));
                result.folded.extend(is_folded.then_some(value));
            }
        });
        result
    }

    fn is_constant(&self, value: Value) -> bool {
        self.folded.contains(&value) || matches!(self.kernel.def(value), Def::Const(_) | Def::Base(_))
    }

    pub(super) fn count(&self, provenance: &Provenance, stmt: &Stmt) -> f32 {
        let is_local = |address| provenance.origins(address).all(|origin| origin.as_local(self.kernel).is_some());
        match stmt.kind {
            StmtKind::Let(value) | StmtKind::If { cond: value, .. } if self.is_constant(value) => 0.0,
            StmtKind::Let(value) => self.of_op(self.kernel.op_of(value), self.kernel.ty(value)),
            // Such an array is in registers.
            StmtKind::Effect { effect: Effect::Load { address, .. } | Effect::Store { address, .. }, .. }
                if self.is_constant(address) && is_local(address) =>
            {
                0.0
            }
            StmtKind::Effect { .. } | StmtKind::If { .. } => 1.0,
            StmtKind::Block { .. } => 0.0,
        }
    }

    fn of_op(&self, op: Op, ty: Scalar) -> f32 {
        let (kernel, words) = (self.kernel, |ty: Scalar| ty.size().div_ceil(4) as f32);
        match op {
            // An access takes a constant offset for nothing.
            Op::Offset { index, .. } => f32::from(!self.is_constant(index)),
            Op::Binary(Binary::Add(_), a, b)
                if ty.is_int() && (self.folded.contains(&a) || self.folded.contains(&b)) =>
            {
                0.0
            }
            Op::Bitcast(..) => 0.0,
            Op::Convert(to, from) if to.is_float() || kernel.ty(from).is_float() => SPECIAL,
            Op::Convert(..) => 0.5,
            Op::Unary(Unary::Neg | Unary::Abs, _) if ty.is_float() => 0.0,
            Op::Unary(Unary::Approx(_) | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundTiesEven, _) => {
                SPECIAL
            }
            Op::Unary(Unary::Sqrt, _) => FLOAT_DIVISION * words(ty).powi(2),
            Op::Binary(Binary::Div, ..) if ty.is_float() => FLOAT_DIVISION * words(ty).powi(2),
            Op::Binary(Binary::Div | Binary::Rem, _, divisor) => {
                words(ty).powi(2) * if self.is_constant(divisor) { 2.0 } else { INTEGER_DIVISION }
            }
            Op::Compare(_, a, _) => words(kernel.ty(a)),
            _ => words(ty),
        }
    }
}
