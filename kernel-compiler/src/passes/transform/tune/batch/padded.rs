//! Batches that may run past the loop's end. Each iteration beyond it repeats the batch's first, whose loads are known
//! to be in bounds, and its result is thrown away.

use super::{Plan, Timing};
use crate::{
    ir::*,
    passes::transform::{
        edit::wrapping,
        tune::copy::{Emitter, clone_label},
    },
};

impl Plan {
    /// Whether running an iteration once more, with any values from the one before, does nothing.
    pub(super) fn can_pad(&self, kernel: &Kernel, body: &Body) -> bool {
        let is_harmless = |stmt: &Stmt| match stmt.kind {
            StmtKind::Let(value) => {
                kernel.ty(value).is_float() || !matches!(kernel.op_of(value), Op::Binary(Binary::Div | Binary::Rem, ..))
            }
            _ => false,
        };
        self.carried.iter().all(|&(param, _)| kernel.ty(param) != Scalar::Ptr)
            && body.stmts.iter().filter(|stmt| self.timing_of(stmt) == Timing::Sequential).all(is_harmless)
    }

    /// Builds a block as [`write`](Self::write) does, whose last batch may run past the loop's end.
    pub(super) fn write_padded(&self, kernel: &mut Kernel, inner: &Loop, count: u32) -> (Label, Body) {
        let (rest, label) = (clone_label(kernel, inner.label), clone_label(kernel, inner.label));
        let (stmts, start) = (&inner.body.stmts, kernel.labels[label].params.clone());
        let hand_over = Exit::Jump { label: rest, args: start.clone() };
        let mut code = Emitter::new(kernel, inner.at);
        let tests = stmts.iter().filter_map(|stmt| match stmt.kind {
            StmtKind::If { cond, .. } if self.timing(cond) <= Timing::Counted => Some(cond),
            _ => None,
        });
        let (tests, params): (Vec<_>, Vec<_>) = (tests.collect(), self.carried.iter().map(|it| it.0).collect());
        let choose = |code: &mut Emitter<'_>, cond, then: &[Value], otherwise: Vec<Value>| -> Vec<Value> {
            then.iter().zip(otherwise).map(|(&then, otherwise)| code.op(Op::Select { cond, then, otherwise })).collect()
        };

        let trials = self.count_ahead(&mut code, stmts, &start, count, wrapping);
        code.leave_if_any(trials[0].of_all(&tests), hand_over.clone());
        let (mut is_past, mut copies, mut are_past) =
            (code.kernel.constant(Const::bool(false)), Vec::new(), Vec::new());
        for trial in &trials {
            is_past = trial.of_all(&tests).into_iter().fold(is_past, |a, b| code.op(Op::Binary(Binary::Or, a, b)));
            // Only the counters are known yet, and only they are used yet.
            let known = params.iter().zip(&start).map(|(&param, &first)| match self.timing(param) {
                Timing::Counted => trial.of(param),
                _ => first,
            });
            let counters = choose(&mut code, is_past, &start, known.collect());
            copies.extend(self.count_ahead(&mut code, stmts, &counters, 1, |op| op));
            are_past.push(is_past);
        }
        self.load_together(&mut code, stmts, &mut copies, &hand_over);

        let mut state = start;
        for (copy, is_past) in copies.iter_mut().zip(are_past) {
            copy.values.extend(params.iter().copied().zip(state.iter().copied()));
            for stmt in stmts.iter().filter(|stmt| self.timing_of(stmt) == Timing::Sequential) {
                let StmtKind::Let(value) = stmt.kind else { unreachable!("it can be padded") };
                let kind = StmtKind::Let(copy.define(code.kernel, value, wrapping(code.kernel.op_of(value))));
                code.stmts.push(code.kernel.new_stmt(kind, stmt.at));
            }
            state = choose(&mut code, is_past, &state, copy.of_all(inner.body.exit.operands()));
        }
        let body = Body { stmts: code.stmts, exit: Exit::Jump { label, args: state } };
        let batches = Loop { label, init: inner.init.clone(), unroll: Unroll::By(1), body, at: inner.at };
        (rest, Body { stmts: Vec::new(), exit: Exit::Loop(Box::new(batches)) })
    }
}
