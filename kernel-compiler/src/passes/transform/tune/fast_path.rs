//! Cuts a kernel down to the path that threads take away from the edges of the data.
//!
//! Wherever a thread would leave that path, it now bails out, before it has had any side effect. A wrong guess about
//! the path costs only speed.

use rustc_hash::FxHashSet;

use super::{
    branch_prediction::Predictor,
    copy::Emitter,
    fault::{Fault, planted},
    has_side_effect,
};
use crate::{ir::*, passes::transform::cleanup::clean_up};

/// Cuts a kernel down to its fast path, and gives the exit by which a thread bails out. That looks like a panic, so
/// that cleaning up leaves it alone.
pub(super) fn cut(kernel: &mut Kernel, indices: [Value; 3]) -> Exit {
    let site = PanicSite { at: kernel.at, kind: PanicKind::Other, format: "".into(), values: Vec::new() };
    let bail_out = Exit::Panic { site: kernel.panics.alloc(site), values: Vec::new() };
    let original = kernel.clone();
    let predictor = Predictor::new(&original, indices);
    let mut root = std::mem::take(&mut kernel.body);
    Cutter { predictor, bail_out: &bail_out, is_committed: false }.body(kernel, &mut root);
    kernel.body = root;
    clean_up(kernel);
    test_first(kernel, &bail_out);
    bail_out
}

struct Cutter<'a> {
    predictor: Predictor<'a>,
    bail_out: &'a Exit,
    /// Whether this thread, or one that it is merged with, may have had a side effect, so that it can no longer bail
    /// out.
    is_committed: bool,
}

impl Cutter<'_> {
    fn body(&mut self, kernel: &mut Kernel, body: &mut Body) {
        let (mut pending, mut code) =
            (std::mem::take(&mut body.stmts).into_iter(), Emitter::new(kernel, crate::source::Loc::default()));
        while let Some(mut stmt) = pending.next() {
            code.at = stmt.at;
            match &mut stmt.kind {
                _ if self.is_committed => {}
                StmtKind::Effect { effect, .. } => {
                    self.is_committed = has_side_effect(*effect) && !planted(Fault::BailOutLate)
                }
                StmtKind::Let(value) => self.choice(&mut code, *value),
                StmtKind::If { cond, body: arm } if self.predictor.varies(*cond) => {
                    match self.predictor.branch(*cond, arm) {
                        Some(is_taken) => {
                            self.expect(&mut code, *cond, is_taken);
                            if is_taken {
                                let arm = std::mem::take(arm);
                                (pending, body.exit) = (arm.stmts.into_iter(), arm.exit);
                            }
                            continue;
                        }
                        None => self.is_committed = true,
                    }
                }
                StmtKind::If { body, .. } | StmtKind::Block { body, .. } => self.body(code.kernel, body),
            }
            code.stmts.push(stmt);
        }
        body.stmts = code.stmts;
        if let Exit::Loop(inner) = &mut body.exit {
            self.is_committed |= inner.body.any_effect(has_side_effect);
            self.body(kernel, &mut inner.body);
        }
    }

    /// Settles a clamp, or a choice that depends on an edge.
    fn choice(&self, code: &mut Emitter<'_>, value: Value) {
        let (cond, truth, chosen) = match code.kernel.op_of(value) {
            Op::Binary(op @ (Binary::Min | Binary::Max), a, b) if let Some(order) = self.predictor.order(a, b) => {
                let (low, high) = if order.is_lt() { (a, b) } else { (b, a) };
                (code.op(Op::Compare(Compare::Le, low, high)), true, if op == Binary::Min { low } else { high })
            }
            Op::Select { cond, then, otherwise } if let Some(truth) = self.predictor.truth(cond) => {
                (cond, truth, if truth { then } else { otherwise })
            }
            _ => return,
        };
        self.expect(code, cond, truth);
        code.kernel.values[value].def = Def::Op(Op::Select { cond, then: chosen, otherwise: chosen });
    }

    fn expect(&self, code: &mut Emitter<'_>, cond: Value, truth: bool) {
        let is_wrong = if truth { code.op(Op::Unary(Unary::Not, cond)) } else { cond };
        code.leave_if_any(vec![is_wrong], self.bail_out.clone());
    }
}

/// Puts the tests of indices ahead of the loads between them, so that those can be issued together.
fn test_first(kernel: &mut Kernel, bail_out: &Exit) {
    let (mut loaded, mut first, mut later) = (FxHashSet::default(), Vec::new(), Vec::new());
    let mut pending = std::mem::take(&mut kernel.body.stmts).into_iter();
    for stmt in &mut pending {
        let mut is_loaded = false;
        kernel.for_each_operand(&stmt, |operand| is_loaded |= loaded.contains(&operand));
        match stmt.kind {
            StmtKind::Let(_) if !is_loaded => first.push(stmt),
            StmtKind::If { ref body, .. } if !is_loaded && body.exit == *bail_out => first.push(stmt),
            StmtKind::Let(value) | StmtKind::Effect { effect: Effect::Load { .. }, result: Some(value) } => {
                loaded.insert(value);
                later.push(stmt);
            }
            _ => {
                later.push(stmt);
                break;
            }
        }
    }
    kernel.body.stmts = first.into_iter().chain(later).chain(pending).collect();
}
