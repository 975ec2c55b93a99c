//! Thread coarsening: one of the GPU's threads does the work of several of the kernel's.
//!
//! It [interleaves](Interleaving) them, along the path that they take away from the data's edges. If any of them would
//! leave that path, it bails out before any side effect, and runs the whole kernel for each in turn.

use super::{
    copy::{Cloner, Emitter},
    fast_path,
    interleave::{Interleaving, Member},
    merge_plan, peel,
    regroup::{Regrouped, regroup},
};
use crate::{
    analysis::block_shape::thread_idx,
    ir::{Binary::*, Overflow::Never, *},
};

/// The most statements in a kernel that is merged. A longer one has enough to do while its loads arrive.
const MAX_SIZE: usize = 500;
/// The most statements that short loops may be unrolled to, with their tests of edges still in them.
const MAX_PEELED: usize = 1000;

/// Makes the merged forms of a kernel, the best first.
pub(super) fn kernels(base: &Kernel) -> Vec<Kernel> {
    let Some(mut path) = (base.body.size() <= MAX_SIZE).then(|| regroup(base)).flatten() else { return Vec::new() };
    let whole = std::mem::take(&mut path.kernel.body);
    path.kernel.body = Cloner::default().body(&mut path.kernel, &whole);
    peel::run(&mut path.kernel, MAX_PEELED);
    let bail_out = fast_path::cut(&mut path.kernel, path.indices);
    merge_plan::choices(&path, &bail_out).into_iter().map(|merging| merge(&whole, &path, &bail_out, merging)).collect()
}

fn merge(whole: &Body, path: &Regrouped, bail_out: &Exit, merging: Merging) -> Kernel {
    let (mut kernel, indices, [width, height, depth]) = (path.kernel.clone(), path.indices, merging.factors);
    let interleaving = Interleaving::of(&kernel, indices, merging.factors, bail_out);
    let (root, at) = (std::mem::take(&mut kernel.body), kernel.at);
    kernel.merging = Some(merging);
    let mut code = Emitter { stmts: path.prelude.clone(), kernel: &mut kernel, at };

    let mut members = Vec::new();
    for number in 0..width * height * depth {
        let position = thread_idx(merging.factors, number);
        let offsets = position.map(|offset| code.kernel.constant(Const::u32(offset)));
        members.push(Member { position, copy: with_indices(&mut code, indices, merging, offsets) });
    }
    let (mut together, label) = (interleaving.write(code.kernel, &root, &mut members), code.kernel.new_label());
    together.walk_mut(&mut |body| {
        if body.exit == *bail_out {
            body.exit = Exit::Jump { label, args: Vec::new() };
        }
    });
    code.push(StmtKind::Block { label, body: together });
    let stmts = code.stmts;
    kernel.body = Body { stmts, exit: one_by_one(&mut kernel, whole, indices, merging) };
    kernel
}

/// A copy in which the indices are those of the merged thread at these offsets.
fn with_indices(code: &mut Emitter<'_>, indices: [Value; 3], merging: Merging, offsets: [Value; 3]) -> Cloner {
    let mut copy = Cloner::default();
    for ((axis, index), (factor, offset)) in
        Axis::ALL.into_iter().zip(indices).zip(merging.factors.into_iter().zip(offsets))
    {
        let (start, offset) = match merging.spacing {
            _ if factor == 1 => continue,
            Spacing::Adjacent => (code.with_number(Mul(Never), index, factor), offset),
            Spacing::Block => {
                let [block, size] =
                    [Builtin::BlockIdx(axis), Builtin::BlockDim(axis)].map(|it| code.kernel.builtin(it));
                let before = code.op(Op::Binary(Mul(Never), block, size));
                let skipped = code.with_number(Mul(Never), before, factor - 1);
                (code.op(Op::Binary(Add(Never), index, skipped)), code.op(Op::Binary(Mul(Never), size, offset)))
            }
        };
        copy.values.insert(index, code.op(Op::Binary(Add(Never), start, offset)));
    }
    copy
}

/// A loop over the merged threads, which runs all of the kernel for each.
fn one_by_one(kernel: &mut Kernel, whole: &Body, indices: [Value; 3], merging: Merging) -> Exit {
    let ([width, height, depth], at) = (merging.factors, kernel.at);
    let (label, end) = (kernel.new_label(), kernel.new_label());
    let number = kernel.add_label_param(label, Scalar::U32);
    let mut code = Emitter::new(kernel, at);
    let count = code.kernel.constant(Const::u32(width * height * depth));
    let is_done = code.op(Op::Compare(Compare::Ge, number, count));
    code.leave_if_any(vec![is_done], Exit::Return);
    let offsets = [(1, width), (width, height), (width * height, depth)].map(|(unit, count)| {
        let quotient = code.with_number(Div, number, unit);
        code.with_number(Rem, quotient, count)
    });
    let mut copy = Cloner { end: Some(end), ..with_indices(&mut code, indices, merging, offsets) };
    let body = copy.body(code.kernel, whole);
    code.push(StmtKind::Block { label: end, body });
    let next = code.with_number(Add(Never), number, 1);
    let (body, first) =
        (Body { stmts: code.stmts, exit: Exit::Jump { label, args: vec![next] } }, kernel.constant(Const::u32(0)));
    Exit::Loop(Box::new(Loop { label, init: vec![first], unroll: Unroll::By(1), body, at }))
}
