//! Specialises a loop for the interior of its data, where its tests of borders all take the side that has work, and its
//! clamps of indices change nothing.
//!
//! Each such assumption becomes a way out of the loop, which a batch tests once for all its iterations. A wrong guess
//! costs only speed, since a batch that fails a test hands over to the loop as it was.

use rustc_hash::FxHashMap;

use super::plan::Plan;
use crate::{
    analysis::provenance::Provenance,
    ir::*,
    passes::transform::tune::{
        copy::Emitter,
        fault::{Fault, planted},
    },
};

/// The most clamps that one index passes through: one at each end, and one that keeps a subtraction from wrapping.
const MAX_CLAMPS: usize = 3;

/// Plans the batches of a loop's interior, if the loop has a border that moves with its counters.
pub(super) fn plan(kernel: &mut Kernel, provenance: &Provenance, inner: &Loop, whole: &Plan) -> Option<Plan> {
    let mut interior = Loop { body: whole.body.clone(), init: inner.init.clone(), ..*inner };
    let (mut unclamped, mut plan) = (FxHashMap::default(), None);
    for _ in 0..MAX_CLAMPS {
        let known = plan.as_ref().unwrap_or(whole);
        let has_border = known.assume_branches(kernel, &mut interior.body);
        if !known.assume_clamps(kernel, &mut interior.body, &mut unclamped) && !has_border {
            break;
        }
        plan = Some(Plan::assuming(kernel, provenance, &interior, &unclamped)?);
    }
    plan
}

impl Plan {
    /// Makes a way out of the side without work, of each branch at a border. It tells whether a border moves.
    fn assume_branches(&self, kernel: &Kernel, body: &mut Body) -> bool {
        let has_work = |stmts: &[Stmt]| {
            let has_effect = |stmt: &Stmt| stmt.body().is_some_and(|body| body.any_effect(|_| true));
            stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::Effect { .. }) || has_effect(stmt))
        };
        let mut moves = false;
        body.walk_mut(&mut |body| {
            for position in 0..body.stmts.len() {
                let (stmt, rest) = body.stmts[position..].split_first_mut().expect("it is in range");
                let StmtKind::If { cond, body: ref mut arm } = stmt.kind else { continue };
                let is_taken = has_work(&arm.stmts);
                if is_taken == has_work(rest)
                    || self.branches.iter().all(|&(branch, _)| branch != stmt.id)
                    || !self.is_border(kernel, cond, is_taken)
                {
                    continue;
                }
                moves |= !self.is_invariant(cond);
                if is_taken {
                    body.stmts.truncate(position + 1);
                    body.exit = Exit::Unreachable;
                    return;
                }
                *arm = Body::default();
            }
        });
        moves
    }

    /// Whether one test can show that `cond` has the value `expected` throughout a batch.
    fn is_border(&self, kernel: &Kernel, cond: Value, expected: bool) -> bool {
        let is_likely = |op| op != if expected { Compare::Eq } else { Compare::Ne };
        self.is_invariant(cond) || self.comparison(kernel, cond).is_some_and(|bound| is_likely(bound.op))
    }

    /// Puts a way out before each clamp of a moving index, and notes in `unclamped` which value the clamp then gives. It
    /// tells whether there was one.
    fn assume_clamps(&self, kernel: &mut Kernel, body: &mut Body, unclamped: &mut FxHashMap<Value, Value>) -> bool {
        let before = unclamped.len();
        body.walk_mut(&mut |body| {
            for stmt in std::mem::take(&mut body.stmts) {
                if let StmtKind::Let(value) = stmt.kind
                    && self.early.contains(&value)
                    && let Some(&Op::Binary(op @ (Binary::Min | Binary::Max), a, b)) = self.ops.get(&value)
                    && let (index, limit) = if self.is_invariant(b) { (a, b) } else { (b, a) }
                    && self.is_invariant(limit)
                    && self.constant_stride(kernel, index).is_some()
                {
                    let mut code = Emitter::new(kernel, stmt.at);
                    let beyond = if op == Binary::Min { Compare::Gt } else { Compare::Lt };
                    let is_clamped =
                        (!planted(Fault::NeverClamped)).then(|| code.op(Op::Compare(beyond, index, limit)));
                    code.leave_if_any(Vec::from_iter(is_clamped), Exit::Unreachable);
                    body.stmts.extend(code.stmts);
                    unclamped.insert(value, index);
                }
                body.stmts.push(stmt);
            }
        });
        unclamped.len() > before
    }
}
