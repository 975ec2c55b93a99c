//! Removes what nothing observes: values, loads, label parameters, stores to local memory that is never read, and
//! branches whose arms are the same.

use la_arena::ArenaMap;

use crate::{ir::*, passes::transform::edit::arguments_mut};

pub(in crate::passes::transform) fn run(kernel: &mut Kernel) -> bool {
    let live = live_values(kernel);
    let mut body = std::mem::take(&mut kernel.body);
    let mut changed = false;
    let mut labels = Vec::new();
    body.walk_mut(&mut |body| {
        let before = body.stmts.len();
        body.stmts.retain(|stmt| serves(kernel, stmt).is_none_or(|value| live.contains_idx(value)));
        changed |= body.stmts.len() < before;
        if let Some((label, args)) = arguments_mut(&mut body.exit) {
            let (mut params, before) = (kernel.labels[label].params.iter(), args.len());
            args.retain(|_| params.next().is_some_and(|&param| live.contains_idx(param)));
            if args.len() < before {
                labels.push(label);
            }
        }
    });
    for &label in &labels {
        kernel.labels[label].params.retain(|&param| live.contains_idx(param));
    }
    body.walk_mut(&mut |body| {
        while body.stmts.pop_if(|last| is_needless_branch(last, &body.exit)).is_some() {
            changed = true;
        }
    });
    kernel.body = body;
    changed || !labels.is_empty()
}

fn is_needless_branch(last: &Stmt, exit: &Exit) -> bool {
    matches!(&last.kind, StmtKind::If { body, .. } if body.stmts.is_empty() && body.exit == *exit)
}

/// The value without which a statement is not needed. For a store to local memory that is the memory's address, since
/// whatever reads the memory has to start from there.
fn serves(kernel: &Kernel, stmt: &Stmt) -> Option<Value> {
    match stmt.kind {
        StmtKind::Let(value) => Some(value),
        StmtKind::Effect { effect, result } => match effect {
            Effect::Load { .. } => result,
            Effect::Store { address, .. } => Some(kernel.base_of(address)).filter(
                |&base| matches!(kernel.def(base), Def::Base(memory) if kernel.memories[memory].space == Space::Local),
            ),
            _ => None,
        },
        StmtKind::If { .. } | StmtKind::Block { .. } => None,
    }
}

fn live_values(kernel: &Kernel) -> ArenaMap<Value, ()> {
    // What a value needs besides the operands of its operation.
    let mut needs = kernel.label_arguments();
    let mut pending = Vec::new();
    kernel.body.walk(&mut |body| {
        for stmt in &body.stmts {
            if !matches!(stmt.kind, StmtKind::Let(_)) {
                let list = serves(kernel, stmt).map_or(&mut pending, |value| needs.entry(value).or_default());
                kernel.for_each_operand(stmt, |operand| list.push(operand));
            }
        }
        if let Exit::Panic { values, .. } = &body.exit {
            pending.extend(values);
        }
    });
    let mut live = ArenaMap::new();
    while let Some(value) = pending.pop() {
        if live.insert(value, ()).is_some() {
            continue;
        }
        if let Def::Op(op) = kernel.def(value) {
            op.for_each_operand(|operand| pending.push(operand));
        } else if let Some(needed) = needs.get(value) {
            pending.extend_from_slice(needed);
        }
    }
    live
}
