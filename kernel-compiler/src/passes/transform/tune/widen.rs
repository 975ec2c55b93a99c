//! Keeps a loop's running minimum or maximum of bytes or 16-bit integers in 32 bits.
//!
//! A GPU has only 32-bit registers and comparisons. It would otherwise extend and truncate the narrow value around each
//! comparison, which takes three instructions for one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    copy::Emitter,
    fault::{Fault, planted},
};
use crate::{analysis::dependence::backward_slice, ir::*, passes::transform::edit::arguments_mut};

pub(super) fn run(kernel: &mut Kernel) {
    let mut twins = FxHashMap::default();
    for value in running_extremes(kernel) {
        let ty = if kernel.ty(value).is_signed() || planted(Fault::WidenSigned) { Scalar::I32 } else { Scalar::U32 };
        twins.insert(value, kernel.values.alloc(ValueData { ty, ..kernel.values[value] }));
    }
    if twins.is_empty() {
        return;
    }
    let (mut root, mut labels) = (std::mem::take(&mut kernel.body), Vec::new());
    root.walk_mut(&mut |body| rewrite(kernel, &twins, body, &mut labels));
    kernel.body = root;
    for label in labels {
        for param in &mut kernel.labels[label].params {
            *param = twins.get(param).copied().unwrap_or(*param);
        }
    }
}

/// Lists the narrow values that choose between others, on a cycle through a loop that has a minimum or a maximum.
fn running_extremes(kernel: &Kernel) -> Vec<Value> {
    let params = kernel.body.loops().into_iter().flat_map(|inner| kernel.labels[inner.label].params.iter().copied());
    let params: Vec<_> = params.filter(|&param| kernel.ty(param).is_int() && kernel.ty(param).bits() < 32).collect();
    if params.is_empty() {
        return Vec::new();
    }
    let arguments = kernel.label_arguments();
    let choices = |value| match kernel.def(value) {
        Def::Op(Op::Binary(Binary::Min | Binary::Max, a, b) | Op::Select { then: a, otherwise: b, .. }) => vec![a, b],
        _ => arguments.get(value).cloned().unwrap_or_default(),
    };
    let sources = |roots: Vec<Value>| backward_slice(roots, |value, pending| pending.extend(choices(value)));
    let is_extreme = |&value: &Value| matches!(kernel.def(value), Def::Op(Op::Binary(Binary::Min | Binary::Max, ..)));
    let mut found = Vec::new();
    for param in params {
        if found.contains(&param) {
            continue;
        }
        // A value on the cycle has the parameter among its sources. Those nearest to it come last.
        let (candidates, mut cycle) = (sources(choices(param)), FxHashSet::from_iter([param]));
        let mut known = 0;
        while known < cycle.len() {
            known = cycle.len();
            for &value in candidates.iter().rev() {
                cycle.extend(choices(value).iter().any(|choice| cycle.contains(choice)).then_some(value));
            }
        }
        if cycle.iter().any(is_extreme) {
            let new: Vec<_> = candidates.into_iter().filter(|it| cycle.contains(it) && !found.contains(it)).collect();
            found.extend(new);
        }
    }
    found
}

/// Defines the wide twins in one body, and each narrow value as its twin truncated. `labels` gets those of the body's
/// blocks and loop, whose parameters the caller replaces.
fn rewrite(kernel: &mut Kernel, twins: &FxHashMap<Value, Value>, body: &mut Body, labels: &mut Vec<Label>) {
    let mut code = Emitter::new(kernel, kernel.at);
    let wide = |code: &mut Emitter<'_>, value: Value, ty| {
        twins.get(&value).copied().unwrap_or_else(|| {
            let value = if planted(Fault::WidenSigned) { code.op(Op::Convert(Scalar::I8, value)) } else { value };
            code.op(Op::Convert(ty, value))
        })
    };
    let truncate = |code: &mut Emitter<'_>, values: Vec<Value>| {
        for (value, &twin) in values.into_iter().filter_map(|value| Some((value, twins.get(&value)?))) {
            code.kernel.values[value].def = Def::Op(Op::Convert(code.kernel.ty(value), twin));
            code.push(StmtKind::Let(value));
        }
    };
    for stmt in std::mem::take(&mut body.stmts) {
        code.at = stmt.at;
        match stmt.kind {
            // A loop's parameter is truncated before its body is visited.
            StmtKind::Let(value)
                if let Some(&twin) = twins.get(&value)
                    && let Def::Op(op) = code.kernel.def(twin) =>
            {
                let (narrow, ty) = (code.kernel.ty(value), code.kernel.ty(twin));
                let op = op.map(|it| if code.kernel.ty(it) == narrow { wide(&mut code, it, ty) } else { it });
                code.kernel.values[twin].def = Def::Op(op);
                code.push(StmtKind::Let(twin));
                truncate(&mut code, vec![value]);
            }
            StmtKind::Block { label, .. } => {
                code.stmts.push(stmt);
                let params = code.kernel.labels[label].params.clone();
                truncate(&mut code, params);
                labels.push(label);
            }
            _ => code.stmts.push(stmt),
        }
    }
    if let Some((label, args)) = arguments_mut(&mut body.exit) {
        for (arg, param) in args.iter_mut().zip(code.kernel.labels[label].params.clone()) {
            if let Some(ty) = twins.get(&param).map(|&twin| code.kernel.ty(twin)) {
                *arg = wide(&mut code, *arg, ty);
            }
        }
    }
    body.stmts = std::mem::take(&mut code.stmts);
    if let Exit::Loop(inner) = &mut body.exit {
        let params = code.kernel.labels[inner.label].params.clone();
        truncate(&mut code, params);
        inner.body.stmts.splice(0..0, code.stmts);
        labels.push(inner.label);
    }
}
