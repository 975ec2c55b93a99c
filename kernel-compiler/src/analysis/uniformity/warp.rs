//! Finds the values that a warp's lanes share although they are made from values that differ, as a warp's number is.

use rustc_hash::FxHashSet;

use crate::{analysis::block_shape::NARROWEST_WARP, ir::*};

/// Lists those values, for warps of [`NARROWEST_WARP`] lanes of which none has ended.
pub(super) fn shared_values(kernel: &Kernel) -> FxHashSet<Value> {
    let lanes = u128::from(NARROWEST_WARP);
    let is_in_one_row = kernel.options.block.is_some_and(|[width, ..]| width.is_multiple_of(NARROWEST_WARP));
    let is_row = |def| is_in_one_row && matches!(def, Def::Builtin(Builtin::ThreadIdx(Axis::Y | Axis::Z)));
    let mut shared = FxHashSet::from_iter(kernel.values.iter().filter(|(_, it)| is_row(it.def)).map(|(it, _)| it));
    let is_below = |value, limit| kernel.as_const(value).is_some_and(|it| it.bits() < limit);
    kernel.body.for_each_stmt(&mut |stmt| match stmt.kind {
        StmtKind::Effect { effect: Effect::Ballot(_), result } => shared.extend(result),
        StmtKind::Effect { effect: Effect::Shuffle { mode: Shuffle::Index, lane, .. }, result } => {
            shared.extend(result.filter(|_| is_below(lane, lanes)));
        }
        StmtKind::Let(value) if is_in_one_row => {
            let ignores_lane = match kernel.op_of(value) {
                Op::Binary(Binary::Div, a, b) | Op::Compare(Compare::Lt | Compare::Ge, a, b) => {
                    is_whole_warps(kernel, b) && differs_by_lane(kernel, a)
                }
                Op::Binary(Binary::Shr, a, b) => {
                    is_below(b, 32) && !is_below(b, lanes.ilog2().into()) && differs_by_lane(kernel, a)
                }
                _ => false,
            };
            shared.extend(ignores_lane.then_some(value));
        }
        _ => {}
    });
    shared
}

/// Whether a value is the lane's number plus a multiple of the warp's size that all lanes share.
fn differs_by_lane(kernel: &Kernel, value: Value) -> bool {
    // A signed division would round the lanes of a negative multiple in different ways.
    let is_unsigned = matches!(kernel.ty(value), Scalar::U32 | Scalar::U64);
    is_unsigned
        && match kernel.def(value) {
            Def::Builtin(builtin) => builtin == Builtin::ThreadIdx(Axis::X),
            Def::Op(Op::Convert(_, a)) => differs_by_lane(kernel, a),
            Def::Op(Op::Binary(Binary::Add(_), a, b)) => {
                [(a, b), (b, a)].into_iter().any(|(a, b)| is_whole_warps(kernel, b) && differs_by_lane(kernel, a))
            }
            _ => false,
        }
}

/// Whether an integer is a multiple of the warp's size that all lanes share.
fn is_whole_warps(kernel: &Kernel, value: Value) -> bool {
    let is_shared = |value| {
        let source = if let Def::Op(Op::Convert(_, source)) = kernel.def(value) { source } else { value };
        let def = kernel.def(source);
        def.is_ambient() && !matches!(def, Def::Builtin(Builtin::ThreadIdx(Axis::X) | Builtin::Lane))
    };
    kernel.ty(value).is_int()
        && match kernel.def(value) {
            Def::Const(constant) => constant.bits().is_multiple_of(NARROWEST_WARP.into()),
            Def::Builtin(builtin) => builtin == Builtin::WarpSize,
            Def::Op(Op::Convert(_, a)) => is_whole_warps(kernel, a),
            Def::Op(Op::Binary(Binary::Mul(_), a, b)) => {
                [(a, b), (b, a)].into_iter().any(|(a, b)| is_shared(a) && is_whole_warps(kernel, b))
            }
            _ => false,
        }
}
