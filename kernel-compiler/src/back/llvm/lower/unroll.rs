//! How far to unroll an innermost loop that nothing has asked about. LLVM's own thresholds suit a CPU, and are global.
//!
//! It is chosen for each variant, since checks change what pays. A wrong estimate costs speed and nothing else.

use super::Lowering;
use crate::{
    analysis::{
        dependence::backward_slice,
        loops::{Cycle, InclusiveRange, LoopControl, Step, trip_count},
    },
    ir::*,
};

/// The number of statements that unrolling grows a long loop's body to. At 16 bytes for an instruction, that stays well
/// within a warp scheduler's instruction cache of 12 KB.
const BODY_BUDGET: u64 = 320;

/// The same for a loop of constant length that only computes. It has no remainder to copy and no loads to hold, so it may
/// fill most of that cache.
const ARITHMETIC_BUDGET: u64 = 640;

/// The most statements that LLVM may make by fully unrolling a loop itself, which is better still.
const WHOLE_BUDGET: u64 = 1280;

/// The largest factor, at which a loop's counter, test and branch are under half an instruction for each iteration.
const MAX_FACTOR: u64 = 8;

/// The largest factor for a loop whose length only the launch knows, as in nvcc. The iterations that are left over run
/// one by one, so a larger one would miss the short loops.
const MAX_RUN_TIME_FACTOR: u64 = 4;

/// The most statements in a loop that LLVM unrolls by at least four unasked. Its budget for NVPTX is 75 instructions,
/// and it takes eight where that fits.
const TINY: u64 = 18;

impl Lowering<'_> {
    /// Chooses a loop's unrolling. `has_loop` marks an outer loop.
    pub(super) fn choose_unroll(&self, inner: &Loop, has_loop: bool) -> Unroll {
        // A barrier or a panic would keep the copies of an iteration from being interleaved.
        let is_complex = || inner.body.can_panic() || inner.body.any_effect(Effect::is_convergent);
        if has_loop || inner.unroll != Unroll::Auto || is_complex() {
            return inner.unroll;
        }
        let size = inner.body.size() as u64;
        let (most, budget) = match trip_count(self.kernel, inner, WHOLE_BUDGET / size + 1) {
            Some(trips) if trips * size <= WHOLE_BUDGET => return Unroll::Auto,
            Some(_) if inner.body.any_effect(|_| true) => (MAX_FACTOR, BODY_BUDGET),
            Some(_) => (MAX_FACTOR, ARITHMETIC_BUDGET),
            None if size > TINY && self.is_counted_at_run_time(inner) => (MAX_RUN_TIME_FACTOR, BODY_BUDGET),
            None => return Unroll::Auto,
        };
        match (budget / size).min(most) {
            0 | 1 => Unroll::Auto,
            factor => Unroll::By(1 << factor.ilog2()),
        }
    }

    /// Whether a loop's one exit compares a counter with a limit, and the launch decides how often it repeats. LLVM may
    /// yet find the length of any other counted loop, and unroll it wholly.
    fn is_counted_at_run_time(&self, inner: &Loop) -> bool {
        let (kernel, control, cycle) = (self.kernel, LoopControl::of(inner), Cycle::of(inner));
        // The exits are listed from the last.
        let exit = match cycle.exits[..] {
            [exit] => exit,
            [exit, _] if InclusiveRange::of(kernel, inner).is_some() => exit,
            _ => return false,
        };
        let Def::Op(Op::Compare(_, a, b)) = kernel.def(exit) else { return false };
        let inputs = |roots: &[Value]| {
            backward_slice(roots.iter().copied(), |value, pending| {
                if let Def::Op(op) = kernel.def(value) {
                    op.for_each_operand(|operand| pending.push_back(operand));
                }
            })
        };
        let changes = |value| {
            let defines = |stmt: &&Stmt| match stmt.kind {
                StmtKind::Effect { result, .. } => result == Some(value),
                StmtKind::Block { label, .. } => kernel.def(value) == Def::Label(label),
                StmtKind::Let(_) | StmtKind::If { .. } => false,
            };
            kernel.def(value) == Def::Label(inner.label) || cycle.stmts.iter().any(defines)
        };
        let is_from_launch = |value| match kernel.def(value) {
            Def::Builtin(builtin) => builtin != Builtin::WarpSize,
            Def::Param(_) | Def::Effect => true,
            // An outer loop that is unrolled first makes its counter a constant.
            Def::Label(label) => kernel.body.loops().iter().all(|outer| outer.label != label),
            Def::Const(_) | Def::Base(_) | Def::Op(_) => false,
        };
        [(a, b), (b, a)].into_iter().any(|(value, limit)| {
            control.counter(kernel, value).is_some_and(|counter| {
                matches!(counter.step, Step::Constant(_))
                    && !inputs(&[limit]).into_iter().any(changes)
                    && inputs(&[counter.start, limit]).into_iter().any(is_from_launch)
            })
        })
    }
}
