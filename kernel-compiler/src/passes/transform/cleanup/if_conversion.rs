//! Replaces a branch between two short arms that meet again with selects.

use crate::{ir::*, passes::transform::edit::new_let};

const MAX_ARM: usize = 2;
const MAX_SELECTS: usize = 3;

pub(super) fn run(kernel: &mut Kernel) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
    let mut changed = false;
    body.walk_mut(&mut |body| {
        while let Some(index) = diamond(kernel, body) {
            merge(kernel, body, index);
            changed = true;
        }
    });
    kernel.body = body;
    changed
}

/// Finds the position of the body's last `If`, if its arm and what follows it are both short and jump to the same
/// label.
fn diamond(kernel: &Kernel, body: &Body) -> Option<usize> {
    let index = body.stmts.iter().rposition(|stmt| !is_cheap(kernel, stmt))?;
    let StmtKind::If { body: arm, .. } = &body.stmts[index].kind else { return None };
    let (Exit::Jump { label, args }, Exit::Jump { label: other_label, args: other_args }) = (&arm.exit, &body.exit)
    else {
        return None;
    };
    let is_short = |stmts: &[Stmt]| stmts.len() <= MAX_ARM && stmts.iter().all(|stmt| is_cheap(kernel, stmt));
    let choices = || args.iter().zip(other_args).filter(|(a, b)| a != b);
    (label == other_label
        && is_short(&arm.stmts)
        && is_short(&body.stmts[index + 1..])
        && choices().count() <= MAX_SELECTS
        && choices().all(|(&choice, _)| kernel.ty(choice) != Scalar::Ptr))
    .then_some(index)
}

/// Whether a statement is worth running on both paths. Integer arithmetic is not: it stays behind its guard, which may
/// be why it cannot wrap or divide by zero.
fn is_cheap(kernel: &Kernel, stmt: &Stmt) -> bool {
    use Binary::*;
    let StmtKind::Let(value) = stmt.kind else { return false };
    match kernel.op_of(value) {
        Op::Compare(..) | Op::Select { .. } | Op::Unary(Unary::Not | Unary::Neg | Unary::Abs, _) => true,
        Op::Binary(And | Or | Xor | Min | Max, ..) => true,
        Op::Binary(Add(_) | Sub(_) | Mul(_), ..) => kernel.ty(value) == Scalar::F32,
        _ => false,
    }
}

fn merge(kernel: &mut Kernel, body: &mut Body, index: usize) {
    let Stmt { kind: StmtKind::If { cond, body: arm }, at, .. } = body.stmts.remove(index) else {
        unreachable!("`diamond` found an `If`")
    };
    body.stmts.extend(arm.stmts);
    for (&then, arg) in arm.exit.operands().iter().zip(body.exit.operands_mut()) {
        if then != *arg {
            let (choice, stmt) = new_let(kernel, Op::Select { cond, then, otherwise: *arg }, at);
            body.stmts.push(stmt);
            *arg = choice;
        }
    }
}
