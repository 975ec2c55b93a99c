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
            // A length from data is often short, and a warp runs as many leftover iterations as its worst lane has.
            None if size <= TINY && self.is_counted_by_data(inner) => (MAX_RUN_TIME_FACTOR, BODY_BUDGET),
            None => return Unroll::Auto,
        };
        match (budget / size).min(most) {
            0 | 1 => Unroll::Auto,
            factor => Unroll::By(1 << factor.ilog2()),
        }
    }

    /// Whether the launch decides how often a counted loop repeats. LLVM may yet find the length of any other counted loop,
    /// and unroll it wholly.
    fn is_counted_at_run_time(&self, inner: &Loop) -> bool {
        let kernel = self.kernel;
        let is_from_launch = |value| match kernel.def(value) {
            Def::Builtin(builtin) => builtin != Builtin::WarpSize,
            Def::Param(_) | Def::Effect => true,
            // An outer loop that is unrolled first makes its counter a constant.
            Def::Label(label) => kernel.body.loops().iter().all(|outer| outer.label != label),
            Def::Const(_) | Def::Base(_) | Def::Op(_) => false,
        };
        self.counter_ends(inner).is_some_and(|ends| inputs(kernel, &ends).into_iter().any(is_from_launch))
    }

    /// Whether a counted loop's start or limit comes from memory, perhaps by way of an outer loop's parameters.
    fn is_counted_by_data(&self, inner: &Loop) -> bool {
        let Some(ends) = self.counter_ends(inner) else { return false };
        let (kernel, arguments) = (self.kernel, self.kernel.label_arguments());
        let sources = backward_slice(ends, |value, pending| match kernel.def(value) {
            Def::Op(op) => op.for_each_operand(|operand| pending.push_back(operand)),
            _ => pending.extend(arguments.get(value).into_iter().flatten()),
        });
        // A small array's elements may yet become constants.
        let mut is_loaded = false;
        kernel.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(result) } = stmt.kind {
                is_loaded |= sources.contains(&result) && matches!(kernel.def(kernel.base_of(address)), Def::Param(_));
            }
        });
        is_loaded
    }

    /// Gives the start and the limit of a loop whose one exit compares a counter with a limit.
    fn counter_ends(&self, inner: &Loop) -> Option<[Value; 2]> {
        let (kernel, control, cycle) = (self.kernel, LoopControl::of(inner), Cycle::of(inner));
        // The exits are listed from the last.
        let exit = match cycle.exits[..] {
            [exit] => exit,
            [exit, _] if InclusiveRange::of(kernel, inner).is_some() => exit,
            _ => return None,
        };
        let Def::Op(Op::Compare(_, a, b)) = kernel.def(exit) else { return None };
        let changes = |value| {
            let defines = |stmt: &&Stmt| match stmt.kind {
                StmtKind::Effect { result, .. } => result == Some(value),
                StmtKind::Block { label, .. } => kernel.def(value) == Def::Label(label),
                StmtKind::Let(_) | StmtKind::If { .. } => false,
            };
            kernel.def(value) == Def::Label(inner.label) || cycle.stmts.iter().any(defines)
        };
        [(a, b), (b, a)].into_iter().find_map(|(value, limit)| {
            let counter = control.counter(kernel, value)?;
            let is_counted =
                matches!(counter.step, Step::Constant(_)) && !inputs(kernel, &[limit]).into_iter().any(changes);
            is_counted.then_some([counter.start, limit])
        })
    }
}

/// Lists the `roots` and the values that operations compute them from.
fn inputs(kernel: &Kernel, roots: &[Value]) -> Vec<Value> {
    backward_slice(roots.iter().copied(), |value, pending| {
        if let Def::Op(op) = kernel.def(value) {
            op.for_each_operand(|operand| pending.push_back(operand));
        }
    })
}
