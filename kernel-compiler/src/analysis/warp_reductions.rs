//! Recognises the loop by which `warp::reduce` combines 32-bit integers, which some GPUs do with one instruction.

use crate::ir::*;

/// A loop that combines `value` with that of the lane at a distance `step`, which doubles from 1 to the warp's size.
/// The operation is associative and commutative, so every lane ends with the total of all.
pub(crate) struct WarpReduction<'a> {
    pub(crate) op: Binary,
    /// What each lane contributes.
    pub(crate) input: Value,
    /// The loop's parameter that ends as the total.
    pub(crate) value: Value,
    /// The loop's parameter that ends as the warp's size.
    pub(crate) step: Value,
    /// The loop's test, and the value that it defines.
    pub(crate) test: Value,
    /// What runs when the loop ends.
    pub(crate) after: &'a Body,
}

impl<'a> WarpReduction<'a> {
    pub(crate) fn of(kernel: &Kernel, inner: &'a Loop) -> Option<Self> {
        let [first, second, round @ ..] = &inner.body.stmts[..] else { return None };
        let (&StmtKind::Let(test), StmtKind::If { cond, body: after }) = (&first.kind, &second.kind) else {
            return None;
        };
        let Op::Compare(Compare::Ge, step, size) = kernel.op_of(test) else { return None };
        let ends_at_size = *cond == test && kernel.def(size) == Def::Builtin(Builtin::WarpSize);

        let mut effects = round.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Let(_))).map(|stmt| &stmt.kind);
        let &StmtKind::Effect { effect: Effect::Shuffle { mode: Shuffle::Xor, value, lane }, result: Some(other) } =
            effects.next()?
        else {
            return None;
        };
        let Exit::Jump { label, args } = &inner.body.exit else { return None };
        let params = &kernel.labels[inner.label].params;
        let is_only_exchange = effects.next().is_none() && lane == step && params.len() == 2;
        let repeats = *label == inner.label && !after.jumps_to(inner.label);

        let first_and_next = |param| params.iter().position(|&it| it == param).map(|at| (inner.init[at], args[at]));
        if !(ends_at_size && is_only_exchange && repeats && matches!(kernel.ty(value), Scalar::U32 | Scalar::I32)) {
            return None;
        }
        let ((input, combined), (first_step, next_step)) = (first_and_next(value)?, first_and_next(step)?);
        let is = |value, number| kernel.as_const(value) == Some(Const::u32(number));
        let doubles =
            matches!(kernel.def(next_step), Def::Op(Op::Binary(Binary::Mul(_), a, b)) if a == step && is(b, 2));
        let op = combination(kernel, combined, value, other).filter(|_| is(first_step, 1) && doubles)?;
        Some(Self { op, input, value, step, test, after })
    }
}

/// Finds the associative and commutative operation that makes `combined` from two values, in an order that a
/// condition may choose.
fn combination(kernel: &Kernel, combined: Value, own: Value, other: Value) -> Option<Binary> {
    use Binary::*;
    let Def::Op(Op::Binary(op @ (Add(_) | Min | Max | And | Or | Xor), a, b)) = kernel.def(combined) else {
        return None;
    };
    let (a, b) = match kernel.def(a) {
        Def::Op(Op::Select { cond, then, otherwise })
            if kernel.def(b) == Def::Op(Op::Select { cond, then: otherwise, otherwise: then }) =>
        {
            (then, otherwise)
        }
        _ => (a, b),
    };
    [(own, other), (other, own)].contains(&(a, b)).then_some(op)
}
