//! Keeps a load inside its buffer by a test of its own, for a batch that makes the load before it knows that the kernel
//! would. The load is then harmless whatever it reads, since a value that the kernel would not have loaded goes unused.

use rustc_hash::FxHashSet;

use crate::{
    ir::*,
    passes::transform::tune::{
        copy::Emitter,
        fault::{Fault, planted},
    },
};

/// Puts a way out before each of the `loads`, which is taken unless the load is inside its buffer. It gives `None` if
/// that cannot be tested.
pub(super) fn insert(kernel: &mut Kernel, body: &mut Body, loads: &FxHashSet<Value>) -> Option<()> {
    let mut is_complete = true;
    body.walk_mut(&mut |body| {
        for stmt in std::mem::take(&mut body.stmts) {
            if let StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(result) } = stmt.kind
                && loads.contains(&result)
            {
                let (size, mut code) = (kernel.ty(result).size(), Emitter::new(kernel, stmt.at));
                let outside = is_outside(&mut code, address, size);
                is_complete &= outside.is_some();
                code.leave_if_any(Vec::from_iter(outside), Exit::Unreachable);
                body.stmts.extend(code.stmts);
            }
            body.stmts.push(stmt);
        }
    });
    is_complete.then_some(())
}

/// Gives a condition that is true unless the `size` bytes at `address` are inside their buffer.
pub(super) fn is_outside(code: &mut Emitter<'_>, address: Value, size: u64) -> Option<Value> {
    let (index, limit) = bound(code, address, size)?;
    Some(code.op(Op::Compare(if planted(Fault::FenceTooFar) { Compare::Gt } else { Compare::Ge }, index, limit)))
}

/// Gives an address's last index, and a limit below which that keeps `size` bytes inside their buffer. The address must
/// be a part of an element, at a sum of unsigned indices from the buffer's start.
pub(super) fn bound(code: &mut Emitter<'_>, mut address: Value, size: u64) -> Option<(Value, Value)> {
    let (mut indices, mut bytes) = (Vec::new(), 0u64);
    while let Def::Op(Op::Offset { base, index, stride }) = code.kernel.def(address) {
        match code.kernel.constant_bytes(index, stride) {
            Some(more) => bytes = bytes.checked_add(more.try_into().ok()?)?,
            None => indices.push((index, stride)),
        }
        address = base;
    }
    let is_buffer = |it: &&Contents| it.start == address && matches!(code.kernel.def(address), Def::Param(_));
    let Contents { element_size, lens, strides, .. } = code.kernel.contents.iter().find(is_buffer)?.clone();
    let is_plain =
        |&(index, stride)| stride == element_size && matches!(code.kernel.ty(index), Scalar::U32 | Scalar::U64);
    if lens.is_empty() || !indices.iter().all(is_plain) || bytes.checked_rem(element_size)? + size > element_size {
        return None;
    }
    // The last index is the likeliest to change in a loop, so all the others come off the limit.
    let (&(last, _), others) = indices.split_first()?;
    let (mut limit, skipped) = (span(code, &lens, &strides), code.kernel.constant(Const::u64(bytes / element_size)));
    for index in others.iter().map(|&(index, _)| index).chain([skipped]) {
        let index = code.op(Op::Convert(Scalar::U64, index));
        limit = saturating_sub(code, limit, index);
    }
    let ty = code.kernel.ty(last);
    let most = code.kernel.constant(Const::u64(Const::max_of(ty).bits() as u64));
    let limit = code.op(Op::Binary(Binary::Min, limit, most));
    Some((last, code.op(Op::Convert(ty, limit))))
}

/// Counts the elements from a buffer's first to its last, with any gaps between a tensor's rows.
fn span(code: &mut Emitter<'_>, lens: &[ParamId], strides: &[ParamId]) -> Value {
    if strides.is_empty() {
        return code.kernel.param(lens[0]);
    }
    let [zero, one] = [0, 1].map(|number| code.kernel.constant(Const::u64(number)));
    let (mut span, mut shortest) = (one, one);
    for (&len, &stride) in lens.iter().zip(strides) {
        let (len, stride) = (code.kernel.param(len), code.kernel.param(stride));
        let last = saturating_sub(code, len, one);
        let distance = code.op(Op::Binary(Binary::Mul(Overflow::Wraps), last, stride));
        span = code.op(Op::Binary(Binary::Add(Overflow::Wraps), span, distance));
        shortest = code.op(Op::Binary(Binary::Min, shortest, len));
    }
    let cond = code.op(Op::Compare(Compare::Eq, shortest, zero));
    code.op(Op::Select { cond, then: zero, otherwise: span })
}

pub(super) fn saturating_sub(code: &mut Emitter<'_>, a: Value, b: Value) -> Value {
    let larger = code.op(Op::Binary(Binary::Max, a, b));
    code.op(Op::Binary(Binary::Sub(Overflow::Wraps), larger, b))
}
