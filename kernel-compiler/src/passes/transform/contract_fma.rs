//! Fuses a float multiplication into the addition that uses it, as nvcc does. The back ends never fuse on their own,
//! so every variant on every device gives the same bits.

use super::edit::new_let;
use crate::ir::*;

/// Fuses all that it can, and tells whether there was anything. The multiplications are left for dead code removal.
pub(in crate::passes) fn run(kernel: &mut Kernel) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
    let mut changed = false;
    body.walk_mut(&mut |body| {
        for stmt in std::mem::take(&mut body.stmts) {
            if let StmtKind::Let(value) = stmt.kind
                && let Some(terms) = fusable(kernel, kernel.op_of(value))
            {
                let [a, b, c] = terms.map(|Signed { value, negated }| {
                    if !negated {
                        return value;
                    }
                    let (negation, stmt) = new_let(kernel, Op::Unary(Unary::Neg, value), stmt.at);
                    body.stmts.push(stmt);
                    negation
                });
                kernel.values[value].def = Def::Op(Op::Fma(a, b, c));
                changed = true;
            }
            body.stmts.push(stmt);
        }
    });
    kernel.body = body;
    changed
}

#[derive(Clone, Copy)]
struct Signed {
    value: Value,
    negated: bool,
}

/// The operands of the `Fma` that can stand for `op`. Of two products the left is fused.
fn fusable(kernel: &Kernel, op: Op) -> Option<[Signed; 3]> {
    let Op::Binary(op @ (Binary::Add(Overflow::Wraps) | Binary::Sub(Overflow::Wraps)), left, right) = op else {
        return None;
    };
    // A product minus itself should be zero, not its rounding error.
    if !kernel.ty(left).is_float() || left == right {
        return None;
    }
    let left = Signed { value: left, negated: false };
    let right = Signed { value: right, negated: matches!(op, Binary::Sub(_)) };
    [(left, right), (right, left)].into_iter().find_map(|(term, addend)| {
        let [a, b] = factors(kernel, term)?;
        Some([a, b, addend])
    })
}

fn factors(kernel: &Kernel, term: Signed) -> Option<[Signed; 2]> {
    match kernel.def(term.value) {
        Def::Op(Op::Binary(Binary::Mul(Overflow::Wraps), a, b)) => {
            Some([Signed { value: a, negated: term.negated }, Signed { value: b, negated: false }])
        }
        Def::Op(Op::Unary(Unary::Neg, value)) => factors(kernel, Signed { value, negated: !term.negated }),
        _ => None,
    }
}
