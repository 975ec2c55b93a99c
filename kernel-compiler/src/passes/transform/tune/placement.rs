//! Decides which of the kernel's threads each of the GPU's threads stands for.
//!
//! A thread on the slow path takes several times as long as the others, and holds its warp. So in a kernel with edges,
//! both ends of a row share a warp, and the blocks at the edges start first, which keeps them out of the launch's tail.

use super::{
    copy::Emitter,
    fault::{Fault, planted},
};
use crate::ir::{Binary::*, Compare::*, Overflow::*, *};

/// The number of merged threads at the end of a row that move to its start. Their vectors fill a 128-byte cache line, so
/// the others stay aligned, and they share a warp with the row's start even in a block that is 16 wide.
const COLUMNS_MOVED: u32 = 8;
/// The number of the kernel's threads that move from the end of another axis to its start: a block of 8 that may be
/// spare, and a radius of as many.
const ROWS_MOVED: u32 = 16;

/// Gives the position of this thread's group among all groups of merged threads. Those are the GPU's own global `indices`,
/// unless the kernel `has_edges`. `is_long` says that the slow path is worth a division to start it early.
pub(super) fn groups(
    code: &mut Emitter<'_>,
    indices: [Value; 3],
    merging: Merging,
    has_edges: bool,
    is_long: bool,
) -> [Value; 3] {
    let Merging { factors, indexed, .. } = merging;
    // A line has only two ends.
    if !has_edges || !indexed[1] {
        return indices;
    }
    let mut groups = indices;
    if is_long && factors[0] > 1 {
        groups[..2].copy_from_slice(&first_column_first(code));
    }
    for axis in (0..3).filter(|&axis| factors[axis] > 1 || factors[0] > 1 && indexed[axis]) {
        let moved = if axis == 0 { COLUMNS_MOVED } else { ROWS_MOVED.div_ceil(factors[axis]) };
        groups[axis] = rotated(code, groups[axis], Axis::ALL[axis], factors[axis], moved);
    }
    groups
}

/// Gives the first of the kernel's threads in a group along one axis, and the distance to the next.
pub(super) fn first_and_step(code: &mut Emitter<'_>, group: Value, axis: Axis, merging: Merging) -> (Value, Value) {
    let factor = merging.factors[axis as usize];
    if merging.spacing == Spacing::Adjacent || factor == 1 {
        return (code.with_number(Mul(Never), group, factor), code.kernel.constant(Const::u32(1)));
    }
    let [block, size] = [Builtin::BlockIdx(axis), Builtin::BlockDim(axis)].map(|it| code.kernel.builtin(it));
    let before = code.op(Op::Binary(Mul(Never), block, size));
    let skipped = code.with_number(Mul(Never), before, factor - 1);
    (code.op(Op::Binary(Add(Never), group, skipped)), size)
}

/// Permutes the groups that have any of the user's threads, so that the last `moved` come first.
fn rotated(code: &mut Emitter<'_>, index: Value, axis: Axis, factor: u32, moved: u32) -> Value {
    let threads = code.kernel.prepare(Prepared::Threads(axis));
    let rounding = if planted(Fault::RotateSpare) { 2 * factor } else { factor - 1 };
    let rounded = code.with_number(Add(Never), threads, rounding);
    let count = code.with_number(Div, rounded, factor);
    let moved = code.with_number(Min, count, moved);
    let back = code.op(Op::Binary(Sub(Wraps), index, moved));
    let round = code.op(Op::Binary(Add(Wraps), back, count));
    let (is_moved, is_spare) = (code.op(Op::Compare(Lt, index, moved)), code.op(Op::Compare(Ge, index, count)));
    let otherwise = code.op(Op::Select { cond: is_moved, then: round, otherwise: back });
    code.op(Op::Select { cond: is_spare, then: index, otherwise })
}

/// Gives global indices along x and y that put the whole first column of blocks ahead of the others. A GPU starts blocks
/// row by row.
fn first_column_first(code: &mut Emitter<'_>) -> [Value; 2] {
    let [[x, y], [width, height]] =
        [Builtin::BlockIdx, Builtin::GridDim].map(|it| [Axis::X, Axis::Y].map(|axis| code.kernel.builtin(it(axis))));
    let above = code.op(Op::Binary(Mul(Wraps), y, width));
    let number = code.op(Op::Binary(Add(Wraps), above, x));
    let (is_first, later) = (code.op(Op::Compare(Lt, number, height)), code.op(Op::Binary(Sub(Wraps), number, height)));
    let others = code.with_number(Sub(Never), width, 1);
    let others = code.with_number(Max, others, 1);
    let (row, column) = (code.op(Op::Binary(Div, later, others)), code.op(Op::Binary(Rem, later, others)));
    let column = code.with_number(Add(Never), column, 1);
    // A grid whose blocks cannot be numbered in 32 bits keeps its order.
    let (longest, most) = (code.op(Op::Binary(Max, width, height)), code.kernel.constant(Const::u32(u16::MAX.into())));
    let (fits, zero) = (code.op(Op::Compare(Le, longest, most)), code.kernel.constant(Const::u32(0)));
    [(Axis::X, zero, column, x), (Axis::Y, number, row, y)].map(|(axis, then, otherwise, own)| {
        let then = code.op(Op::Select { cond: is_first, then, otherwise });
        let block = code.op(Op::Select { cond: fits, then, otherwise: own });
        let [size, thread] = [Builtin::BlockDim(axis), Builtin::ThreadIdx(axis)].map(|it| code.kernel.builtin(it));
        let start = code.op(Op::Binary(Mul(Never), block, size));
        code.op(Op::Binary(Add(Never), start, thread))
    })
}
