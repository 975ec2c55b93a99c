//! Tests once that all of a thread's items are inside the data, where the kernel tests each: `if start + k < n { .. }`.
//!
//! Between those guards no accesses can be joined, nor issued together. So the code gets a copy without them, and only
//! the threads at the data's end run the original.

use super::{
    copy::{Cloner, Emitter},
    fault::{Fault, planted},
};
use crate::{
    analysis::dependence::{Dependence, Through},
    ir::*,
    passes::transform::{
        cleanup::{Displacement, clean_up},
        edit::wrapping,
    },
};

/// The most statements that are copied at one place. It bounds the time of a build.
const MAX_COPIED: usize = 600;

/// Rewrites a kernel whose short loops have been unrolled, and tells whether it had such guards.
pub(super) fn run(kernel: &mut Kernel) -> bool {
    let mut from_data = Dependence::of(kernel, Through::NoEffects);
    kernel.body.for_each_stmt(&mut |stmt| {
        if let StmtKind::Effect { result: Some(result), .. } = stmt.kind {
            from_data.mark(result, true);
        }
    });
    let mut root = std::mem::take(&mut kernel.body);
    let changed = visit(kernel, &from_data, &mut root);
    kernel.body = root;
    if changed {
        clean_up(kernel);
    }
    changed
}

fn visit(kernel: &mut Kernel, from_data: &Dependence<bool>, body: &mut Body) -> bool {
    let (stmts, mut position, mut changed) = (std::mem::take(&mut body.stmts), 0, false);
    while position < stmts.len() {
        let (guards, len) = region(kernel, from_data, &stmts[position..]);
        if guards.len() > 1 {
            body.stmts.extend(split(kernel, &stmts[position..][..len], &guards));
            (position, changed) = (position + len, true);
        } else {
            let mut stmt = stmts[position].clone();
            changed |= stmt.body_mut().is_some_and(|inner| visit(kernel, from_data, inner));
            body.stmts.push(stmt);
            position += 1;
        }
    }
    match &mut body.exit {
        // Batching tests the guards of a loop's own iterations.
        Exit::Loop(inner) if inner.body.has_loop() || inner.body.any_effect(Effect::is_convergent) => {
            visit(kernel, from_data, &mut inner.body) | changed
        }
        _ => changed,
    }
}

/// The test `index >= limit`, which skips one item or all that are left.
#[derive(Clone, Copy)]
struct Guard {
    cond: Value,
    /// What `cond` is if the item is inside.
    when_inside: bool,
    index: Displacement,
    limit: Value,
}

impl Guard {
    /// Reads the guard that a statement is, or that a block starts with.
    fn of(kernel: &Kernel, stmt: &Stmt) -> Option<Self> {
        let test = match &stmt.kind {
            StmtKind::Block { label, body } if body.is_left_only_by(*label) && !body.has_loop() => {
                body.stmts.first()?
            }
            StmtKind::If { body, .. } if body.stmts.is_empty() && !body.can_panic() && !body.has_loop() => stmt,
            _ => return None,
        };
        let StmtKind::If { cond, .. } = test.kind else { return None };
        let (when_inside, index, limit) = match kernel.def(cond) {
            Def::Op(Op::Compare(Compare::Lt, index, limit) | Op::Compare(Compare::Gt, limit, index)) => {
                (true, index, limit)
            }
            Def::Op(Op::Compare(Compare::Ge, index, limit) | Op::Compare(Compare::Le, limit, index)) => {
                (false, index, limit)
            }
            _ => return None,
        };
        // A constant limit shares work out among a block's threads, and many of them would fail it.
        (kernel.ty(index).is_int() && kernel.as_const(limit).is_none()).then(|| Self {
            cond,
            when_inside,
            index: Displacement::of(kernel, index),
            limit,
        })
    }
}

/// Finds the guards of one thread's items at the start of `stmts`, and the number of statements that they cover. The
/// first guard's base and limit are those of all, so they are known before the region.
fn region(kernel: &Kernel, from_data: &Dependence<bool>, stmts: &[Stmt]) -> (Vec<Guard>, usize) {
    let Some(first) = Guard::of(kernel, &stmts[0]).filter(|it| !from_data.get(it.cond)) else { return (Vec::new(), 0) };
    let (mut guards, mut size, mut has_accesses) = (Vec::new(), 0, false);
    let belongs = |stmt: &&Stmt| {
        size += stmt.body().map_or(1, Body::size);
        let guard = Guard::of(kernel, stmt).filter(|it| (it.index.base, it.limit) == (first.index.base, first.limit));
        let is_plain = match &stmt.kind {
            StmtKind::Let(_) => true,
            StmtKind::Effect { effect, .. } => !effect.is_convergent(),
            StmtKind::If { body, .. } | StmtKind::Block { body, .. } => {
                guard.is_some() && !body.any_effect(Effect::is_convergent)
            }
        };
        let belongs = is_plain && size <= MAX_COPIED;
        guards.extend(guard.filter(|_| belongs));
        has_accesses |=
            belongs && stmt.body().map_or(matches!(stmt.kind, StmtKind::Effect { .. }), |it| it.any_effect(|_| true));
        belongs
    };
    let len = stmts.iter().take_while(belongs).count();
    if has_accesses { (guards, len) } else { (Vec::new(), 0) }
}

/// Builds `block { if any is outside { stmts; jump }; stmts without guards; jump }`. The block gives the results of the
/// effects and blocks among `stmts`, and the operations follow it again, for the code after them.
fn split(kernel: &mut Kernel, stmts: &[Stmt], guards: &[Guard]) -> Vec<Stmt> {
    let results = Vec::from_iter(stmts.iter().flat_map(|stmt| match stmt.kind {
        StmtKind::Effect { result, .. } => Vec::from_iter(result),
        StmtKind::Block { label, .. } => kernel.labels[label].params.clone(),
        StmtKind::Let(_) | StmtKind::If { .. } => Vec::new(),
    }));
    let label = kernel.new_label();
    let done = Exit::Jump { label, args: results.clone() };
    let original = Cloner::default().tail(kernel, stmts, &done);

    let mut known = stmts.to_vec();
    let mut outcomes = guards.iter().map(|guard| guard.when_inside);
    for stmt in known.iter_mut().filter(|stmt| stmt.body().is_some()) {
        let test = match &mut stmt.kind {
            StmtKind::Block { body, .. } => &mut body.stmts[0].kind,
            test => test,
        };
        let StmtKind::If { cond, .. } = test else { unreachable!("it is a guard") };
        *cond = kernel.constant(Const::bool(outcomes.next().expect("each has one")));
    }
    let unguarded = Cloner::default().tail(kernel, &known, &done);

    let mut code = Emitter::new(kernel, stmts[0].at);
    let tested = &guards[..guards.len() - usize::from(planted(Fault::LastItemUntested))];
    let outside = Vec::from_iter(tested.iter().map(|guard| {
        // A promise not to overflow may rest on the guards before it.
        let index = guard.index.sum(code.kernel).map_or(guard.index.base, |sum| code.op(wrapping(sum)));
        code.op(Op::Compare(Compare::Ge, index, guard.limit))
    }));
    let cond = outside.into_iter().reduce(|a, b| code.op(Op::Binary(Binary::Or, a, b))).expect("there are several");
    code.push(StmtKind::If { cond, body: original });
    code.stmts.extend(unguarded.stmts);
    let body = Body { stmts: code.stmts, exit: unguarded.exit };

    for &result in &results {
        kernel.values[result].def = Def::Label(label);
    }
    kernel.labels[label].params = results;
    let block = kernel.new_stmt(StmtKind::Block { label, body }, stmts[0].at);
    let operations = stmts.iter().filter(|stmt| matches!(stmt.kind, StmtKind::Let(_)));
    [block].into_iter().chain(operations.cloned()).collect()
}
