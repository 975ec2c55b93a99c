//! Finds the kernels that cannot tell how their threads are grouped into blocks, and frees them of that grouping.

use la_arena::ArenaMap;

use super::{
    any_effect,
    copy::Code,
    fault::{Fault, planted},
    residue::keeps_low_bits,
};
use crate::{ir::*, passes::clean_up};

/// A kernel that runs rightly on any grid with at least its threads. It knows the launch that the user made from
/// [`Prepared`] parameters.
pub(super) struct Regrouped {
    /// Its body uses the global indices, which only the `prelude` defines.
    pub(super) kernel: Kernel,
    pub(super) prelude: Vec<Stmt>,
    /// As `u32`s. The host sees to it that they fit.
    pub(super) indices: [Value; 3],
    /// Along which axes the user's code asks for the index.
    pub(super) indexed: [bool; 3],
}

/// What a value is, on the way to `global_idx()` or `global_dim()`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Builtin(Builtin),
    BlockStart(Axis),
    Index(Axis),
    Threads(Axis),
}

pub(super) fn regroup(base: &Kernel) -> Option<Regrouped> {
    if !are_threads_independent(base) {
        return None;
    }
    let wholes = wholes(base)?;
    let mut kernel = base.clone();
    let threads = Axis::ALL.map(|axis| kernel.prepare(Prepared::Threads(axis)));
    let mut code = Code::new(&mut kernel, base.at);
    let indices = Axis::ALL.map(|axis| {
        let [block, size, thread] =
            [Builtin::BlockIdx, Builtin::BlockDim, Builtin::ThreadIdx].map(|it| code.kernel.builtin(it(axis)));
        let start = code.op(Op::Binary(Binary::Mul(Overflow::Never), block, size));
        code.op(Op::Binary(Binary::Add(Overflow::Never), start, thread))
    });
    let prelude = std::mem::take(&mut code.stmts);
    let indexed = Axis::ALL.map(|axis| wholes.iter().any(|&(_, part)| part == Part::Index(axis)));
    for axis in (0..3).filter(|&axis| indexed[axis]) {
        let test = if planted(Fault::SpareThread) { Compare::Gt } else { Compare::Ge };
        let is_spare = code.op(Op::Compare(test, indices[axis], threads[axis]));
        code.leave_if_any(vec![is_spare], Exit::Return);
    }
    let guards = code.stmts;
    kernel.body.stmts.splice(0..0, guards);
    for (value, part) in wholes {
        let whole = match part {
            Part::Index(axis) => indices[axis as usize],
            Part::Threads(axis) => threads[axis as usize],
            Part::Builtin(_) | Part::BlockStart(_) => unreachable!("it is not whole"),
        };
        kernel.values[value].def = Def::Op(Op::Convert(kernel.ty(value), whole));
    }
    name_threads_in_panics(&mut kernel, indices);
    clean_up(&mut kernel);
    Some(Regrouped { kernel, prelude, indices, indexed })
}

/// Whether it asks about its thread and its block only to find `global_idx()` and `global_dim()`.
pub(crate) fn cannot_tell_blocks(kernel: &Kernel) -> bool {
    wholes(kernel).is_some()
}

/// Whether it is all the same in which order they run, and none has memory of its own.
fn are_threads_independent(kernel: &Kernel) -> bool {
    let used = kernel.used_values();
    let owns_memory = |(value, _)| matches!(kernel.def(value), Def::Base(it) if !matches!(kernel.memories[it].space, Space::Constant(_)));
    let mut may_wait = false;
    kernel.body.walk(&mut |body| {
        if let Exit::Loop(inner) = &body.exit {
            inner.body.for_each_stmt(&mut |stmt| {
                may_wait |= matches!(stmt.kind, StmtKind::Effect { effect: Effect::Atomic { .. }, result: Some(old) } if used.contains_idx(old));
            });
        }
    });
    let meets_others = |effect: Effect| effect.is_convergent() || matches!(effect, Effect::Fence(_));
    kernel.options.block.is_none()
        && kernel.scratch.is_empty()
        && !may_wait
        && !any_effect(&kernel.body, meets_others)
        && !used.iter().any(owns_memory)
}

/// The values that are a global index or a number of threads, unless a builtin is used for anything else.
fn wholes(kernel: &Kernel) -> Option<Vec<(Value, Part)>> {
    let mut parts = ArenaMap::<Value, Part>::new();
    let part = |parts: &ArenaMap<Value, Part>, value| match kernel.def(value) {
        Def::Builtin(Builtin::WarpSize | Builtin::Sm | Builtin::Vendor) => None,
        Def::Builtin(builtin) => Some(Part::Builtin(builtin)),
        _ => parts.get(value).copied().filter(|part| matches!(part, Part::Builtin(_) | Part::BlockStart(_))),
    };
    let mut can_tell = false;
    kernel.body.for_each_stmt(&mut |stmt| {
        let made = match stmt.kind {
            StmtKind::Let(value)
                if keeps_low_bits(kernel.ty(value))
                    && let Def::Op(op) = kernel.def(value) =>
            {
                combine(op.map(|operand| part(&parts, operand))).map(|part| (value, part))
            }
            _ => None,
        };
        kernel.for_each_operand(stmt, |operand| can_tell |= made.is_none() && part(&parts, operand).is_some());
        parts.extend(made);
    });
    kernel.body.walk(&mut |body| can_tell |= body.exit.operands().iter().any(|&it| part(&parts, it).is_some()));
    let wholes = parts.iter().map(|(value, &part)| (value, part));
    (!can_tell).then(|| wholes.filter(|(_, part)| matches!(part, Part::Index(_) | Part::Threads(_))).collect())
}

fn combine(op: Op<Option<Part>>) -> Option<Part> {
    use self::Builtin::*;
    match op {
        Op::Convert(_, part @ Some(Part::Builtin(_))) => part,
        Op::Binary(op, Some(a), Some(b)) => [(a, b), (b, a)].into_iter().find_map(|pair| match (op, pair) {
            (Binary::Mul(_), (Part::Builtin(BlockIdx(a)), Part::Builtin(BlockDim(b)))) if a == b => {
                Some(Part::BlockStart(a))
            }
            (Binary::Mul(_), (Part::Builtin(GridDim(a)), Part::Builtin(BlockDim(b)))) if a == b => {
                Some(Part::Threads(a))
            }
            (Binary::Add(_), (Part::BlockStart(a), Part::Builtin(ThreadIdx(b)))) if a == b => Some(Part::Index(a)),
            _ => None,
        }),
        _ => None,
    }
}

/// See [`Merging::POSITION`].
fn name_threads_in_panics(kernel: &mut Kernel, indices: [Value; 3]) {
    let mut root = std::mem::take(&mut kernel.body);
    root.walk_mut(&mut |body| {
        let Exit::Panic { site, values } = &mut body.exit else { return };
        let (at, sizes) = (kernel.panics[*site].at, Axis::ALL.map(|axis| kernel.prepare(Prepared::BlockDim(axis))));
        let mut code = Code::new(kernel, at);
        for op in [Binary::Div, Binary::Rem] {
            values.extend((0..3).map(|axis| code.op(Op::Binary(op, indices[axis], sizes[axis]))));
        }
        body.stmts.extend(code.stmts);
    });
    kernel.body = root;
}
