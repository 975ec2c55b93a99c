//! Sends a jump straight to the arm that its constant arguments select, which is what removes `Option`, `&&` and `||`.
//!
//! ```text
//! block L(r) { .. }              block L(r) {
//! lets                             block T(r1) {
//! if test(r) { X }       =>          block U(r2) { .. }
//! rest                               lets; if test(r2) { jump T(r2) }; jump L(r2)
//!                                  }
//!                                  lets; X
//!                                }
//!                                lets; rest
//! ```
//!
//! Each jump in `..` goes to `T` if the test is true for it, to `L` if false, and to `U` otherwise. Only `lets` is
//! copied.

use crate::{
    ir::*,
    passes::transform::edit::{new_let, rename},
};

/// The most operations between a block and its test.
const MAX_LETS: usize = 24;
/// The longest chain of operations from a parameter to the test.
const MAX_TEST_DEPTH: u32 = 4;

pub(super) fn run(kernel: &mut Kernel) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
    let mut changed = false;
    body.walk_mut(&mut |body| {
        let mut index = 0;
        while index < body.stmts.len() {
            match deciding_lets(kernel, &body.stmts[index..]) {
                Some(lets) => {
                    let next = body.stmts.remove(index + lets + 1);
                    let (block, lets) = body.stmts[index..=index + lets].split_first_mut().expect("it is not empty");
                    absorb(kernel, block, lets, next);
                    changed = true;
                }
                None => index += 1,
            }
        }
    });
    kernel.body = body;
    changed
}

/// Counts the `Let`s between a block and the next test, if `stmts` starts with a block one of whose jumps decides that
/// test.
fn deciding_lets(kernel: &Kernel, stmts: &[Stmt]) -> Option<usize> {
    let StmtKind::Block { label, ref body } = stmts[0].kind else { return None };
    let cond = first_test(&stmts[1..], MAX_LETS).filter(|_| !kernel.labels[label].is_meeting)?;
    // Spares the walk below when no arguments at all could decide it.
    evaluate(kernel, cond, label, &|param| Some(Const::zero(kernel.ty(param))), MAX_TEST_DEPTH)?;
    let mut decided = false;
    body.walk(&mut |body| match &body.exit {
        Exit::Jump { label: to, args } if *to == label => decided |= outcome(kernel, cond, label, args).is_some(),
        _ => {}
    });
    decided.then(|| count_lets(&stmts[1..]))
}

fn count_lets(stmts: &[Stmt]) -> usize {
    stmts.iter().take_while(|stmt| matches!(stmt.kind, StmtKind::Let(_))).count()
}

/// The condition that is tested first, if only `Let`s and the starts of blocks come before it.
fn first_test(stmts: &[Stmt], max_lets: usize) -> Option<Value> {
    let lets = count_lets(stmts);
    let max_lets = max_lets.checked_sub(lets)?;
    match &stmts.get(lets)?.kind {
        StmtKind::If { cond, .. } => Some(*cond),
        StmtKind::Block { body, .. } => first_test(&body.stmts, max_lets),
        StmtKind::Let(_) | StmtKind::Effect { .. } => None,
    }
}

fn outcome(kernel: &Kernel, cond: Value, label: Label, args: &[Value]) -> Option<bool> {
    let argument = |param| kernel.as_const(args[kernel.labels[label].params.iter().position(|&p| p == param)?]);
    evaluate(kernel, cond, label, &argument, MAX_TEST_DEPTH).map(Const::is_true)
}

fn evaluate(
    kernel: &Kernel,
    value: Value,
    label: Label,
    argument: &impl Fn(Value) -> Option<Const>,
    depth: u32,
) -> Option<Const> {
    let operand = |operand| evaluate(kernel, operand, label, argument, depth.checked_sub(1)?);
    match kernel.def(value) {
        Def::Const(constant) => Some(constant),
        Def::Label(owner) if owner == label => argument(value),
        Def::Op(Op::Unary(Unary::Not, a)) => Op::Unary(Unary::Not, operand(a)?).evaluate(),
        Def::Op(Op::Convert(ty, a)) => Op::Convert(ty, operand(a)?).evaluate(),
        Def::Op(Op::Compare(op, a, b)) => Op::Compare(op, operand(a)?, operand(b)?).evaluate(),
        Def::Op(Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor), a, b)) => {
            Op::Binary(op, operand(a)?, operand(b)?).evaluate()
        }
        _ => None,
    }
}

/// Makes one block of `block` and `next`, the statement after `lets`. It defines the parameters of both.
fn absorb(kernel: &mut Kernel, block: &mut Stmt, lets: &[Stmt], next: Stmt) {
    let StmtKind::Block { label, body } = &mut block.kind else { unreachable!("`deciding_lets` found a block") };
    let mut inside = std::mem::take(body);
    let fork = Fork::new(kernel, *label, lets);
    match next.kind {
        StmtKind::If { cond, body: mut arm } => {
            let taken = Fork::new(kernel, *label, lets);
            retarget(&mut inside, *label, |args| match outcome(kernel, cond, *label, args) {
                Some(true) => taken.label,
                Some(false) => *label,
                None => fork.label,
            });
            let jump = |label| Exit::Jump { label, args: kernel.labels[fork.label].params.clone() };
            let test = StmtKind::If { cond: fork.name_of(cond), body: Body { stmts: vec![], exit: jump(taken.label) } };
            let undecided = Body { stmts: vec![Stmt { kind: test, ..next }], exit: jump(*label) };
            rename(kernel, &mut arm, &|value| taken.name_of(value));
            let inside = fork.join(kernel, inside, undecided, block.at);
            *body = taken.join(kernel, inside, arm, block.at);
        }
        // The first block moves into the second, where the walk will find it next to its test.
        StmtKind::Block { label: outer, body: mut then } => {
            retarget(&mut inside, *label, |_| fork.label);
            rename(kernel, &mut then, &|value| fork.name_of(value));
            then.walk_mut(&mut |body| match &mut body.exit {
                Exit::Jump { label, args } if *label == outer => args.extend(&kernel.labels[fork.label].params),
                _ => {}
            });
            for param in std::mem::take(&mut kernel.labels[*label].params) {
                kernel.values[param].def = Def::Label(outer);
                kernel.labels[outer].params.push(param);
            }
            (*label, *body) = (outer, fork.join(kernel, inside, then, block.at));
        }
        StmtKind::Let(_) | StmtKind::Effect { .. } => unreachable!("`first_test` found a test"),
    }
}

fn retarget(body: &mut Body, from: Label, to: impl Fn(&[Value]) -> Label) {
    body.walk_mut(&mut |body| match &mut body.exit {
        Exit::Jump { label, args } if *label == from => *label = to(args),
        _ => {}
    });
}

/// A copy of a block's label and of the `Let`s after it.
struct Fork {
    label: Label,
    lets: Vec<Stmt>,
    /// Pairs of an original value and its copy.
    names: Vec<(Value, Value)>,
}

impl Fork {
    fn new(kernel: &mut Kernel, label: Label, lets: &[Stmt]) -> Self {
        let mut fork = Self { label: kernel.new_label(), lets: Vec::new(), names: Vec::new() };
        for param in kernel.labels[label].params.clone() {
            fork.names.push((param, kernel.add_label_param(fork.label, kernel.ty(param))));
        }
        for stmt in lets {
            let StmtKind::Let(value) = stmt.kind else { unreachable!("`count_lets` counted it") };
            let (copy, stmt) = new_let(kernel, kernel.op_of(value).map(|operand| fork.name_of(operand)), stmt.at);
            fork.names.push((value, copy));
            fork.lets.push(stmt);
        }
        fork
    }

    fn name_of(&self, value: Value) -> Value {
        self.names.iter().find(|&&(original, _)| original == value).map_or(value, |&(_, copy)| copy)
    }

    /// Builds `block label { inside }; lets; after`.
    fn join(self, kernel: &mut Kernel, inside: Body, after: Body, at: crate::source::Loc) -> Body {
        let mut stmts = vec![kernel.new_stmt(StmtKind::Block { label: self.label, body: inside }, at)];
        stmts.extend(self.lets);
        stmts.extend(after.stmts);
        Body { stmts, exit: after.exit }
    }
}
