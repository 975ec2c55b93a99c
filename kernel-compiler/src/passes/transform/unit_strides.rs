//! A variant for tensors whose last axis is contiguous, as most are. It indexes them as cheaply as slices.

use super::{
    cleanup::clean_up,
    edit::Substitution,
    prove::{self, Proof, Wanted},
};
use crate::ir::*;

/// Proves the kernel with constant strides. The proof always has a variant, but is `None` if no tensor is indexed.
pub(in crate::passes) fn proof(general: &Kernel) -> Option<Proof> {
    let inner = general.axes.iter().filter(|axis| axis.is_inner).map(|axis| axis.stride);
    let used = inner.clone().next().map(|_| general.used_values())?;
    let mut kernel = general.clone();
    let strides: Vec<_> = inner.filter(|&stride| used.contains_idx(kernel.param(stride))).collect();
    let (mut substitution, one) = (Substitution::default(), kernel.constant(Const::u64(1)));
    strides.iter().for_each(|&stride| substitution.insert(kernel.param(stride), one));
    if !substitution.apply(&mut kernel) {
        return None;
    }
    clean_up(&mut kernel);
    if add_constants_last(&mut kernel) {
        clean_up(&mut kernel);
    }
    let mut proof = prove::run(&mut kernel, Wanted { partial: false, with_loose_checks: true });
    proof.proven.get_or_insert((kernel, Conditions::default()));
    for (kernel, conditions) in proof.proven.iter_mut().chain(&mut proof.with_loose_checks) {
        strides.iter().for_each(|&stride| require_one(stride, kernel, conditions));
    }
    Some(proof)
}

fn require_one(stride: ParamId, kernel: &Kernel, conditions: &mut Conditions) {
    let (text, at) = (format!("`{}` must be 1", kernel.params[stride].name), kernel.at);
    conditions.names.push((stride, kernel.param_name(stride)));
    let [stride, one] = [Term::Param(stride), Term::Const(1)].map(|term| conditions.terms.alloc(term));
    let test = Test::All(vec![Test::AtMost(stride, one), Test::AtMost(one, stride)]);
    conditions.required.insert(0, Condition { test, at, text });
}

/// Turns the index `row + (x ± 1)` into `(row + x) ± 1`, so that neighbours in a row share one address. The new sums
/// may wrap, which gives the same index and leaves it to the prover to show that they do not.
fn add_constants_last(kernel: &mut Kernel) -> bool {
    use {Binary::*, Overflow::*};
    let (mut body, mut changed) = (std::mem::take(&mut kernel.body), false);
    body.walk_mut(&mut |body| {
        for stmt in std::mem::take(&mut body.stmts) {
            if let StmtKind::Let(address) = stmt.kind
                && let Def::Op(Op::Offset { base, index, stride }) = kernel.def(address)
                && let Def::Op(Op::Binary(Add(Never), row, column)) = kernel.def(index)
                && let Def::Op(Op::Binary(step @ (Add(Wraps) | Sub(Wraps)), x, constant)) = kernel.def(column)
                && kernel.as_const(constant).is_some()
            {
                let centre = kernel.new_op(Op::Binary(Add(Wraps), row, x));
                let index = kernel.new_op(Op::Binary(step, centre, constant));
                body.stmts.extend([centre, index].map(|value| kernel.new_stmt(StmtKind::Let(value), stmt.at)));
                kernel.values[address].def = Def::Op(Op::Offset { base, index, stride });
                changed = true;
            }
            body.stmts.push(stmt);
        }
    });
    kernel.body = body;
    changed
}
