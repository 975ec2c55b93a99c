//! Moves a check up to the one before it, past loads, if both test the same data, as those of `x[i]` and `x[i + 1]` do.

use la_arena::ArenaMap;
use rustc_hash::FxHashSet;

use crate::ir::*;

pub(in crate::passes::transform) fn run(kernel: &mut Kernel) {
    let (sources, mut root) = (sources(kernel), std::mem::take(&mut kernel.body));
    root.walk_mut(&mut |body| gather(kernel, &sources, body));
    kernel.body = root;
}

/// Finds the latest load, or conversion of a float, that each value is computed from.
fn sources(kernel: &Kernel) -> ArenaMap<Value, Value> {
    let mut sources = ArenaMap::new();
    kernel.body.for_each_stmt(&mut |stmt| match stmt.kind {
        StmtKind::Effect { result: Some(result), .. } => _ = sources.insert(result, result),
        StmtKind::Let(value) => {
            let mut source = None;
            kernel.for_each_operand(stmt, |operand| source = source.max(sources.get(operand).copied()));
            let is_from_float = matches!(kernel.op_of(value), Op::Convert(_, from) if kernel.ty(from).is_float());
            sources.extend(if is_from_float { Some(value) } else { source }.map(|source| (value, source)));
        }
        _ => {}
    });
    sources
}

fn gather(kernel: &Kernel, sources: &ArenaMap<Value, Value>, body: &mut Body) {
    // The statements up to the latest check, the loads and computations since, and the data that those checks test.
    let (mut done, mut since, mut tested) = (Vec::new(), Vec::new(), FxHashSet::default());
    for stmt in std::mem::take(&mut body.stmts) {
        match &stmt.kind {
            StmtKind::Let(_) | StmtKind::Effect { effect: Effect::Load { .. }, .. } => {
                since.push(stmt);
                continue;
            }
            StmtKind::If { cond, body: arm } if arm.fails_from(0) && !arm.any_effect(|_| true) => {
                let source = sources.get(*cond).copied();
                let is_related = source.is_some_and(|source| tested.contains(&source));
                if let Some(needed) = is_related.then(|| inputs(kernel, &stmt, &since)).flatten() {
                    done.extend(
                        since.extract_if(.., |it| matches!(it.kind, StmtKind::Let(it) if needed.contains(&it))),
                    );
                } else {
                    if since.iter().any(|it| matches!(it.kind, StmtKind::Effect { .. })) {
                        tested.clear();
                    }
                    done.append(&mut since);
                }
                tested.extend(source);
            }
            _ => {
                tested.clear();
                done.append(&mut since);
            }
        }
        done.push(stmt);
    }
    done.append(&mut since);
    body.stmts = done;
}

/// Finds what a check needs, through the statements `before` it. It gives `None` if that includes one of their loads.
fn inputs(kernel: &Kernel, check: &Stmt, before: &[Stmt]) -> Option<FxHashSet<Value>> {
    let (mut needed, arm) = (FxHashSet::default(), check.body()?);
    needed.extend(arm.exit.operands());
    for stmt in arm.stmts.iter().chain([check]) {
        kernel.for_each_operand(stmt, |operand| _ = needed.insert(operand));
    }
    for stmt in before.iter().rev() {
        match stmt.kind {
            StmtKind::Let(value) if needed.contains(&value) => {
                kernel.for_each_operand(stmt, |operand| _ = needed.insert(operand));
            }
            StmtKind::Effect { result: Some(loaded), .. } if needed.contains(&loaded) => return None,
            _ => {}
        }
    }
    Some(needed)
}
