//! Frees a kernel of the way its threads are grouped into blocks, if it cannot tell that grouping.

use super::{
    copy::Emitter,
    fault::{Fault, planted},
};
use crate::{
    analysis::global_index::{Global, global_values},
    ir::*,
    passes::transform::cleanup::clean_up,
};

/// A kernel that runs rightly on any grid with at least its threads. It knows the launch that the user made from
/// [`Prepared`] parameters.
pub(super) struct Regrouped {
    /// The kernel, whose body uses the global indices that only the `prelude` defines.
    pub(super) kernel: Kernel,
    pub(super) prelude: Vec<Stmt>,
    pub(super) position: Position,
    /// Whether the user's code asks for the index along each axis.
    pub(super) indexed: [bool; 3],
}

/// The values by which a kernel knows its thread. No statement of its body defines them.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// The global indices, as `u32`s. The host sees to it that they fit.
    pub(super) indices: [Value; 3],
    /// The global indices of the first of the threads that are merged with this one, which are no greater than its own.
    pub(super) leader: [Value; 3],
    /// The global indices of the last of them, which are no less.
    pub(super) last: [Value; 3],
}

pub(super) fn regroup(base: &Kernel) -> Option<Regrouped> {
    if !are_threads_independent(base) {
        return None;
    }
    let globals = global_values(base)?;
    let mut kernel = base.clone();
    let threads = Axis::ALL.map(|axis| kernel.prepare(Prepared::Threads(axis)));
    let mut code = Emitter::new(&mut kernel, base.at);
    let indices = Axis::ALL.map(|axis| {
        let [block, size, thread] =
            [Builtin::BlockIdx, Builtin::BlockDim, Builtin::ThreadIdx].map(|it| code.kernel.builtin(it(axis)));
        let start = code.op(Op::Binary(Binary::Mul(Overflow::Never), block, size));
        code.op(Op::Binary(Binary::Add(Overflow::Never), start, thread))
    });
    let prelude = std::mem::take(&mut code.stmts);
    let indexed = Axis::ALL.map(|axis| globals.iter().any(|&(_, global)| global == Global::Index(axis)));
    for axis in (0..3).filter(|&axis| indexed[axis]) {
        let test = if planted(Fault::SpareThread) { Compare::Gt } else { Compare::Ge };
        let is_spare = code.op(Op::Compare(test, indices[axis], threads[axis]));
        code.leave_if_any(vec![is_spare], Exit::Return);
    }
    let guards = code.stmts;
    kernel.body.stmts.splice(0..0, guards);
    for (value, global) in globals {
        let source = match global {
            Global::Index(axis) => indices[axis as usize],
            Global::Threads(axis) => threads[axis as usize],
        };
        kernel.values[value].def = Def::Op(Op::Convert(kernel.ty(value), source));
    }
    name_threads_in_panics(&mut kernel, indices);
    clean_up(&mut kernel);
    let [leader, last] = [(); 2].map(|()| indices.map(|index| kernel.values.alloc(kernel.values[index])));
    Some(Regrouped { kernel, prelude, position: Position { indices, leader, last }, indexed })
}

/// Whether a kernel's threads may run in any order, and share no memory with their block.
fn are_threads_independent(kernel: &Kernel) -> bool {
    let used = kernel.used_values();
    let is_shared = |(value, _)| matches!(kernel.def(value), Def::Base(it) if matches!(kernel.memories[it].space, Space::Shared | Space::DynamicShared));
    let may_wait = kernel.body.loops().iter().any(|inner| inner.body.uses_atomic_result(&used));
    let meets_others = |effect: Effect| effect.is_convergent() || matches!(effect, Effect::Fence(_));
    kernel.options.block.is_none()
        && kernel.scratch.is_empty()
        && !may_wait
        && !kernel.body.any_effect(meets_others)
        && !used.iter().any(is_shared)
}

/// Makes each panic also report its block and thread in the user's launch, as [`Merging::POSITION`] describes.
fn name_threads_in_panics(kernel: &mut Kernel, indices: [Value; 3]) {
    let mut root = std::mem::take(&mut kernel.body);
    root.walk_mut(&mut |body| {
        let Exit::Panic { site, values } = &mut body.exit else { return };
        let (at, sizes) = (kernel.panics[*site].at, Axis::ALL.map(|axis| kernel.prepare(Prepared::BlockDim(axis))));
        let mut code = Emitter::new(kernel, at);
        for op in [Binary::Div, Binary::Rem] {
            values.extend((0..3).map(|axis| code.op(Op::Binary(op, indices[axis], sizes[axis]))));
        }
        body.stmts.extend(code.stmts);
    });
    kernel.body = root;
}
