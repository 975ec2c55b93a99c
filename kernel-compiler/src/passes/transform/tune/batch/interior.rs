//! Specialises a loop for the interior of its data, where the tests of borders in it all take the side that has work.
//!
//! Such a test becomes a way out of the loop, which a batch makes once for all its iterations. A wrong guess costs only
//! speed, since a batch that fails a test hands over to the loop as it was.

use super::plan::Plan;
use crate::{analysis::provenance::Provenance, ir::*};

/// Plans the batches of a loop's interior, if the loop tests a border that moves with its counters.
pub(super) fn plan(kernel: &mut Kernel, provenance: &Provenance, inner: &Loop, whole: &Plan) -> Option<Plan> {
    let (mut interior, mut has_border) = (Loop { body: whole.body.clone(), init: inner.init.clone(), ..*inner }, false);
    let has_work = |stmts: &[Stmt]| {
        let has_effect = |stmt: &Stmt| stmt.body().is_some_and(|body| body.any_effect(|_| true));
        stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::Effect { .. }) || has_effect(stmt))
    };
    interior.body.walk_mut(&mut |body| {
        for position in 0..body.stmts.len() {
            let (stmt, rest) = body.stmts[position..].split_first_mut().expect("it is in range");
            let StmtKind::If { cond, body: ref mut arm } = stmt.kind else { continue };
            let is_taken = has_work(&arm.stmts);
            if is_taken == has_work(rest)
                || !whole.branches.contains(&stmt.id)
                || !whole.is_border(kernel, cond, is_taken)
            {
                continue;
            }
            has_border |= !whole.is_invariant(cond);
            if is_taken {
                body.stmts.truncate(position + 1);
                body.exit = Exit::Unreachable;
                return;
            }
            *arm = Body::default();
        }
    });
    has_border.then(|| Plan::of(kernel, provenance, &interior))?
}

impl Plan {
    /// Whether one test can show that `cond` has the value `expected` throughout a batch.
    fn is_border(&self, kernel: &Kernel, cond: Value, expected: bool) -> bool {
        let is_likely = |op| op != if expected { Compare::Eq } else { Compare::Ne };
        self.is_invariant(cond) || self.comparison(kernel, cond).is_some_and(|bound| is_likely(bound.op))
    }
}
