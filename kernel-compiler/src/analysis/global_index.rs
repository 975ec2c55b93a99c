//! Recognises `global_idx()` and `global_dim()`, and the kernels that cannot tell how their threads form blocks.

use kernel_abi::Grouping;
use la_arena::ArenaMap;

use super::scalar_evolution::keeps_low_bits;
use crate::ir::*;

/// A quantity that is the same however a launch's threads are grouped into blocks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Global {
    /// The thread's index in the whole grid.
    Index(Axis),
    /// The number of threads in the whole grid.
    Threads(Axis),
}

/// One stage in the computation of a [`Global`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Builtin(Builtin),
    /// The global index of the block's first thread.
    BlockStart(Axis),
    Global(Global),
}

/// Whether a kernel asks about its thread and its block only to find `global_idx()` and `global_dim()`.
pub(crate) fn cannot_tell_blocks(kernel: &Kernel) -> bool {
    global_values(kernel).is_some()
}

/// Finds how much a kernel can tell of its blocks, through builtins, shared memory, barriers or its own PTX.
pub(crate) fn grouping(kernel: &Kernel) -> Grouping {
    let used = kernel.used_values();
    let uses = |test: &dyn Fn(Def) -> bool| used.iter().any(|(value, _)| test(kernel.def(value)));
    let is_shared =
        |def| matches!(def, Def::Base(it) if matches!(kernel.memories[it].space, Space::Shared | Space::DynamicShared));
    // A thread that waits in a loop could rely on another one being resident, as its own block's threads are.
    let may_wait = |inner: &&Loop| inner.body.uses_atomic_result(&used);
    if kernel.options.block.is_some()
        || !kernel.scratch.is_empty()
        || uses(&is_shared)
        || kernel.body.any_effect(|effect| effect.is_barrier() || matches!(effect, Effect::Assembly { .. }))
        || kernel.body.loops().iter().any(may_wait)
        || find_globals(kernel, &[Builtin::Lane]).is_none()
    {
        Grouping::Blocks
    } else if uses(&|def| def == Def::Builtin(Builtin::Lane)) || kernel.body.any_effect(Effect::is_convergent) {
        Grouping::Warps
    } else {
        Grouping::Hidden
    }
}

/// Finds the values that are `global_idx()` or `global_dim()`, unless the kernel uses a builtin for anything else.
pub(crate) fn global_values(kernel: &Kernel) -> Option<Vec<(Value, Global)>> {
    find_globals(kernel, &[])
}

/// Does the work of [`global_values`], but lets the kernel use the `allowed` builtins freely.
fn find_globals(kernel: &Kernel, allowed: &[Builtin]) -> Option<Vec<(Value, Global)>> {
    let mut parts = ArenaMap::<Value, Part>::new();
    let part = |parts: &ArenaMap<Value, Part>, value| match kernel.def(value) {
        Def::Builtin(Builtin::WarpSize | Builtin::Sm | Builtin::Vendor) => None,
        Def::Builtin(builtin) => (!allowed.contains(&builtin)).then_some(Part::Builtin(builtin)),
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
    let globals = parts.iter().filter_map(|(value, &part)| match part {
        Part::Global(global) => Some((value, global)),
        Part::Builtin(_) | Part::BlockStart(_) => None,
    });
    (!can_tell).then(|| globals.collect())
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
                Some(Part::Global(Global::Threads(a)))
            }
            (Binary::Add(_), (Part::BlockStart(a), Part::Builtin(ThreadIdx(b)))) if a == b => {
                Some(Part::Global(Global::Index(a)))
            }
            _ => None,
        }),
        _ => None,
    }
}
