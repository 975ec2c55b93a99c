//! Estimates the instructions that a statement becomes, from the throughputs in NVIDIA's programming guide.

use crate::ir::*;

/// The cost of a conversion or an approximate function, whose unit has an eighth of the arithmetic units' width but
/// works beside them.
const SPECIAL: f32 = 4.0;
/// The length of the sequence for an exact division or square root of `f32`s, and for a division of 32-bit integers.
const FLOAT_DIVISION: f32 = 10.0;
const INTEGER_DIVISION: f32 = 20.0;

pub(super) fn count(kernel: &Kernel, stmt: &Stmt) -> f32 {
    match stmt.kind {
        StmtKind::Let(value) => of_op(kernel, kernel.op_of(value), kernel.ty(value)),
        StmtKind::Effect { .. } | StmtKind::If { .. } => 1.0,
        StmtKind::Block { .. } => 0.0,
    }
}

fn of_op(kernel: &Kernel, op: Op, ty: Scalar) -> f32 {
    let is_constant = |value| kernel.as_const(value).is_some();
    let words = |ty: Scalar| ty.size().div_ceil(4) as f32;
    match op {
        // An access takes a constant offset for nothing.
        Op::Offset { index, .. } => f32::from(!is_constant(index)),
        Op::Bitcast(..) => 0.0,
        Op::Convert(to, from) if to.is_float() || kernel.ty(from).is_float() => SPECIAL,
        Op::Convert(..) => 0.5,
        Op::Unary(Unary::Neg | Unary::Abs, _) if ty.is_float() => 0.0,
        Op::Unary(Unary::Approx(_) | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundTiesEven, _) => SPECIAL,
        Op::Unary(Unary::Sqrt, _) => FLOAT_DIVISION * words(ty).powi(2),
        Op::Binary(Binary::Div, ..) if ty.is_float() => FLOAT_DIVISION * words(ty).powi(2),
        Op::Binary(Binary::Div | Binary::Rem, _, divisor) => {
            words(ty).powi(2) * if is_constant(divisor) { 2.0 } else { INTEGER_DIVISION }
        }
        Op::Compare(_, a, _) => words(kernel.ty(a)),
        _ => words(ty),
    }
}
