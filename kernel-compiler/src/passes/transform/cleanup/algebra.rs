//! Identities that hold for every operand, bit for bit. So there are almost none for floats.

use super::displacement::decide;
use crate::ir::*;

pub(in crate::passes::transform) enum Simpler {
    Value(Value),
    Op(Op),
}

/// Applies identities to `op` until none is left.
pub(in crate::passes::transform) fn simplified(kernel: &mut Kernel, mut op: Op) -> Simpler {
    loop {
        match simplify(kernel, op) {
            Some(Simpler::Op(simpler)) => op = simpler,
            Some(same) => return same,
            None => return Simpler::Op(op),
        }
    }
}

/// Applies one identity to `op`. The result uses only constants, the operands and theirs, so it is in scope wherever
/// `op` is.
pub(super) fn simplify(kernel: &mut Kernel, op: Op) -> Option<Simpler> {
    if let Some(result) = kernel.fold(op) {
        return constant(kernel, result);
    }
    match op {
        Op::Unary(op, a) => unary(kernel, op, a),
        Op::Binary(_, a, _) if kernel.ty(a).is_float() => None,
        Op::Binary(op, a, b) => binary(kernel, op, a, b),
        Op::Compare(op, a, b) => compare(kernel, op, a, b),
        Op::Fma(..) => None,
        Op::Select { cond, then, otherwise } => select(kernel, cond, then, otherwise),
        Op::Convert(to, a) | Op::Bitcast(to, a) if kernel.ty(a) == to => Some(Simpler::Value(a)),
        Op::Convert(to, a) => convert(kernel, to, a),
        Op::Bitcast(to, a) => match kernel.def(a) {
            Def::Op(Op::Bitcast(_, inner)) => Some(Simpler::Op(Op::Bitcast(to, inner))),
            _ => (to.is_int() && kernel.ty(a).is_int()).then_some(Simpler::Op(Op::Convert(to, a))),
        },
        Op::Offset { base, index, stride } => offset(kernel, base, index, stride),
    }
}

/// Whether an operation's operands may be swapped. A float operation's may not, because their order chooses between two
/// NaNs.
pub(super) fn commutes(op: Binary, ty: Scalar) -> bool {
    use Binary::*;
    matches!(op, Add(_) | Mul(_) | And | Or | Xor | Min | Max) && !ty.is_float()
}

fn constant(kernel: &mut Kernel, constant: Const) -> Option<Simpler> {
    Some(Simpler::Value(kernel.constant(constant)))
}

fn unary(kernel: &Kernel, op: Unary, a: Value) -> Option<Simpler> {
    let Def::Op(inner) = kernel.def(a) else { return None };
    match (op, inner) {
        (Unary::Not, Op::Unary(Unary::Not, x)) | (Unary::Neg, Op::Unary(Unary::Neg, x)) => Some(Simpler::Value(x)),
        (Unary::Not, Op::Compare(test, x, y))
            if !kernel.ty(x).is_float() || matches!(test, Compare::Eq | Compare::Ne) =>
        {
            Some(Simpler::Op(Op::Compare(test.negated(), x, y)))
        }
        _ => None,
    }
}

/// Simplifies a binary operation on integers or `bool`s.
fn binary(kernel: &mut Kernel, op: Binary, a: Value, b: Value) -> Option<Simpler> {
    use Binary::*;
    let ty = kernel.ty(a);
    if let Some(right) = kernel.as_const(b) {
        let all_ones = Const::new(ty, u128::MAX).bits();
        match (op, right.bits()) {
            (Add(_) | Sub(_) | Or | Xor, 0) | (Mul(_) | Div, 1) => return Some(Simpler::Value(a)),
            (Mul(_) | And, 0) => return Some(Simpler::Value(b)),
            (Rem, 1) => return constant(kernel, Const::zero(ty)),
            (And, bits) if bits == all_ones => return Some(Simpler::Value(a)),
            (Or, bits) if bits == all_ones => return Some(Simpler::Value(b)),
            (Xor, bits) if bits == all_ones => return Some(Simpler::Op(Op::Unary(Unary::Not, a))),
            (Shl | Shr, bits) if bits.is_multiple_of(ty.bits().into()) => return Some(Simpler::Value(a)),
            _ => {}
        }
    } else if kernel.as_const(a).is_some() && commutes(op, ty) {
        return Some(Simpler::Op(Op::Binary(op, b, a)));
    }
    match (op, kernel.def(a), kernel.def(b)) {
        (And | Or | Min | Max, ..) if a == b => Some(Simpler::Value(a)),
        (Sub(_) | Xor, ..) if a == b => constant(kernel, Const::zero(ty)),
        // The length of `[i..i + n]`.
        (Sub(_), Def::Op(Op::Binary(Add(_), x, y)), _) if x == b => Some(Simpler::Value(y)),
        (Sub(_), Def::Op(Op::Binary(Add(_), x, y)), _) if y == b => Some(Simpler::Value(x)),
        (Add(_), Def::Op(Op::Binary(Sub(_), x, y)), _) if y == b => Some(Simpler::Value(x)),
        (Add(_), _, Def::Op(Op::Binary(Sub(_), x, y))) if y == a => Some(Simpler::Value(x)),
        // The length of `[4 * i..4 * (i + 1)]`, or of `[i - 1..i + 2]`.
        (Sub(_), ..) => {
            let ((x, factor, start), (y, other_factor, end)) = (affine(kernel, b), affine(kernel, a));
            let is_constant = x == y && Const::new(ty, factor) == Const::new(ty, other_factor);
            is_constant.then(|| constant(kernel, Const::new(ty, end.wrapping_sub(start))))?
        }
        _ => None,
    }
}

/// The most operations that [`affine`] looks through.
const MAX_AFFINE_DEPTH: usize = 4;

/// Writes an integer as `x * factor + addend`, modulo its type.
fn affine(kernel: &Kernel, mut x: Value) -> (Value, u128, u128) {
    let (mut factor, mut addend) = (1u128, 0u128);
    for _ in 0..MAX_AFFINE_DEPTH {
        let Def::Op(Op::Binary(op, left, right)) = kernel.def(x) else { break };
        let Some(scaled) = kernel.as_const(right).map(|right| right.bits().wrapping_mul(factor)) else { break };
        match op {
            Binary::Add(_) => addend = addend.wrapping_add(scaled),
            Binary::Sub(_) => addend = addend.wrapping_sub(scaled),
            Binary::Mul(_) => factor = scaled,
            _ => break,
        }
        x = left;
    }
    (x, factor, addend)
}

fn compare(kernel: &mut Kernel, op: Compare, a: Value, b: Value) -> Option<Simpler> {
    use Compare::*;
    let ty = kernel.ty(a);
    if a == b && !ty.is_float() {
        return constant(kernel, Const::bool(matches!(op, Eq | Le | Ge)));
    }
    if kernel.as_const(a).is_some() {
        return Some(Simpler::Op(Op::Compare(op.swapped(), b, a)));
    }
    let Some(right) = kernel.as_const(b) else {
        return decide(kernel, op, a, b).and_then(|known| constant(kernel, known));
    };
    if let Some((cond, choices)) = two_valued(kernel, a) {
        return match choices.map(|left| Op::Compare(op, left, right).evaluate().is_some_and(Const::is_true)) {
            [true, false] => Some(Simpler::Value(cond)),
            [false, true] => Some(Simpler::Op(Op::Unary(Unary::Not, cond))),
            [always, _] => constant(kernel, Const::bool(always)),
        };
    }
    match op {
        Lt | Ge if ty.is_int() && right == Const::min_of(ty) => constant(kernel, Const::bool(op == Ge)),
        Gt | Le if ty.is_int() && right == Const::max_of(ty) => constant(kernel, Const::bool(op == Le)),
        _ => None,
    }
}

/// A condition, and the constants that `value` is when it is true and when it is false.
fn two_valued(kernel: &Kernel, value: Value) -> Option<(Value, [Const; 2])> {
    let truths = [Const::bool(true), Const::bool(false)];
    match kernel.def(value) {
        _ if kernel.ty(value) == Scalar::Bool => Some((value, truths)),
        Def::Op(Op::Select { cond, then, otherwise }) => {
            Some((cond, [kernel.as_const(then)?, kernel.as_const(otherwise)?]))
        }
        Def::Op(Op::Convert(to, cond)) if kernel.ty(cond) == Scalar::Bool => {
            Some((cond, [Op::Convert(to, truths[0]).evaluate()?, Const::zero(to)]))
        }
        _ => None,
    }
}

fn select(kernel: &Kernel, cond: Value, then: Value, otherwise: Value) -> Option<Simpler> {
    let truth = |value| kernel.as_const(value).filter(|constant| constant.ty() == Scalar::Bool).map(Const::is_true);
    Some(match (truth(cond), truth(then), truth(otherwise)) {
        _ if then == otherwise => Simpler::Value(then),
        (Some(truth), ..) => Simpler::Value(if truth { then } else { otherwise }),
        (_, Some(false), Some(true)) => Simpler::Op(Op::Unary(Unary::Not, cond)),
        (_, Some(true), _) => Simpler::Op(Op::Binary(Binary::Or, cond, otherwise)),
        (_, _, Some(false)) => Simpler::Op(Op::Binary(Binary::And, cond, then)),
        _ => match kernel.def(cond) {
            Def::Op(Op::Unary(Unary::Not, cond)) => Simpler::Op(Op::Select { cond, then: otherwise, otherwise: then }),
            _ => return None,
        },
    })
}

fn convert(kernel: &Kernel, to: Scalar, a: Value) -> Option<Simpler> {
    let Def::Op(Op::Convert(middle, first)) = kernel.def(a) else { return None };
    let from = kernel.ty(first);
    if from.is_float() || middle.is_float() {
        return None;
    }
    let middle_is_exact = middle.bits() > from.bits() && (middle.is_signed() || !from.is_signed());
    let keeps_low_bits = to.is_int() && to.bits() <= middle.bits();
    (middle_is_exact || keeps_low_bits).then_some(Simpler::Op(Op::Convert(to, first)))
}

/// Gives constant offsets one form: a single step, in bytes.
fn offset(kernel: &mut Kernel, base: Value, index: Value, stride: u64) -> Option<Simpler> {
    let bytes = if stride == 0 { 0 } else { kernel.constant_bytes(index, stride)? };
    if bytes == 0 {
        return Some(Simpler::Value(base));
    }
    let (start, bytes) = match kernel.def(base) {
        Def::Op(Op::Offset { base, index, stride }) if let Some(more) = kernel.constant_bytes(index, stride) => {
            (base, bytes.wrapping_add(more))
        }
        _ => (base, bytes),
    };
    let total = kernel.constant(Const::new(if bytes < 0 { Scalar::I64 } else { Scalar::U64 }, bytes as u128));
    ((start, total, 1) != (base, index, stride)).then_some(Simpler::Op(Op::Offset {
        base: start,
        index: total,
        stride: 1,
    }))
}
