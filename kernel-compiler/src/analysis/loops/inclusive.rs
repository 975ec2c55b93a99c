//! Recognises the loops over inclusive ranges, which have two tests where one would nearly do.

use super::{LoopControl, Step};
use crate::ir::*;

/// A loop that starts with two ways out to the same place. The first tests a flag, which says that the iteration before
/// had the counter at its limit. The second tests whether the counter is beyond the limit.
///
/// The second can be true only in the first iteration. The first is needed only if the limit is the end of its type's
/// range, where the counter wraps.
#[derive(Clone, Copy)]
pub(crate) struct InclusiveRange {
    /// The flag's position among the loop's parameters.
    pub(crate) flag: usize,
    /// The positions of the two tests in the loop's body.
    pub(crate) tests: [usize; 2],
    /// The counter's first value.
    pub(crate) start: Value,
    /// The limit, which is defined outside the loop.
    pub(crate) limit: Value,
    /// The comparison with the limit that is true of a counter beyond it.
    pub(crate) beyond: Compare,
}

impl InclusiveRange {
    pub(crate) fn of(kernel: &Kernel, source: &Loop) -> Option<Self> {
        let (stmts, params) = (&source.body.stmts, &kernel.labels[source.label].params);
        let mut branches = stmts.iter().enumerate().filter(|(_, stmt)| !matches!(stmt.kind, StmtKind::Let(_)));
        let mut next_exit = || match branches.next()? {
            (position, Stmt { kind: StmtKind::If { cond, body }, .. }) if body.stmts.is_empty() => {
                let leaves = matches!(body.exit, Exit::Return)
                    || matches!(body.exit, Exit::Jump { label, .. } if label != source.label);
                leaves.then_some((position, *cond, &body.exit))
            }
            _ => None,
        };
        let ((first, flag, exit), (second, is_beyond, other_exit)) = (next_exit()?, next_exit()?);
        let flag = params.iter().position(|&param| param == flag)?;
        let Def::Op(Op::Compare(op, a, b)) = kernel.def(is_beyond) else { return None };
        let (beyond, value, limit) = if params.contains(&a) { (op, a, b) } else { (op.swapped(), b, a) };
        let control = LoopControl::of(source);
        let counter = control.counter(kernel, value)?;
        let is_at_limit = |args: &&[Value]| matches!(kernel.def(args[flag]), Def::Op(Op::Compare(Compare::Eq, a, b)) if [(a, b), (b, a)].contains(&(value, limit)));
        let is_inclusive = exit == other_exit
            && kernel.ty(value).is_int()
            && matches!((beyond, counter.step), (Compare::Gt, Step::Constant(1)) | (Compare::Lt, Step::Constant(-1)))
            && kernel.as_const(source.init[flag]) == Some(Const::bool(false))
            && control.back_edges.iter().all(is_at_limit)
            && !params.contains(&limit)
            && stmts[..second].iter().all(|stmt| stmt.kind != StmtKind::Let(limit))
            // The flag's value at the exit would tell the two tests apart.
            && !exit.operands().contains(&params[flag])
            && stmts[..first].iter().all(|stmt| !reads(kernel, stmt, params[flag]));
        is_inclusive.then_some(Self { flag, tests: [first, second], start: counter.start, limit, beyond })
    }
}

fn reads(kernel: &Kernel, stmt: &Stmt, value: Value) -> bool {
    let mut found = false;
    kernel.for_each_operand(stmt, |operand| found |= operand == value);
    found
}
