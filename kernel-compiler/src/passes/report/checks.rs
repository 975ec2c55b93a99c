//! Why a bounds check stays: the nearest thing that it depends on and that no launch decides.

use la_arena::ArenaMap;

use super::{Cause, Finding};
use crate::{
    analysis::{addresses::Addresses, dependence::backward_slice},
    ir::*,
    source::Loc,
};

pub(super) fn findings(kernel: &Kernel) -> Vec<Finding> {
    let (sources, mut findings) = (Sources::of(kernel), Vec::new());
    let mut note = |exit: &Exit, guard: Option<Value>| {
        let Exit::Panic { site, values } = exit else { return };
        if let PanicSite { at, kind: PanicKind::Bounds, .. } = kernel.panics[*site] {
            findings.push((at, sources.cause(values.iter().copied().chain(guard).collect())));
        }
    };
    note(&kernel.body.exit, None);
    kernel.body.for_each_stmt(&mut |stmt| match &stmt.kind {
        StmtKind::If { cond, body } => note(&body.exit, Some(*cond)),
        StmtKind::Block { body, .. } => note(&body.exit, None),
        StmtKind::Let(_) | StmtKind::Effect { .. } => {}
    });
    sources.loops.values().for_each(|inner| note(&inner.body.exit, None));

    // Unrolling, inlining and a tensor's axes give one place several checks.
    findings.sort_by_key(|&(at, cause)| (at.file, at.line, at.column, cause == Cause::NoBound));
    findings.dedup_by_key(|(at, _)| *at);
    findings.into_iter().map(|(at, cause)| Finding::Check { at, cause }).collect()
}

/// Where each value comes from.
struct Sources<'a> {
    kernel: &'a Kernel,
    addresses: Addresses<'a>,
    /// The values that the prover knows nothing about.
    opaque: ArenaMap<Value, Cause>,
    arguments: ArenaMap<Value, Vec<Value>>,
    loops: ArenaMap<Label, &'a Loop>,
}

impl<'a> Sources<'a> {
    fn of(kernel: &'a Kernel) -> Self {
        let mut opaque = ArenaMap::new();
        kernel.body.for_each_stmt(&mut |stmt| opaque.extend(opaque_result(kernel, stmt)));
        let arguments = kernel.label_arguments();
        let loops = kernel.body.loops().into_iter().map(|inner| (inner.label, inner)).collect();
        Self { kernel, addresses: Addresses::of(kernel), opaque, arguments, loops }
    }

    fn cause(&self, tested: Vec<Value>) -> Cause {
        let inputs = self.inputs(tested);
        let in_loops = || {
            inputs.iter().filter_map(|&value| match self.kernel.def(value) {
                Def::Label(label) => Some((value, *self.loops.get(label)?)),
                _ => None,
            })
        };
        let open =
            || in_loops().find(|(_, inner)| self.ends_by_data(inner)).map(|(_, inner)| Cause::OpenLoop(inner.at));
        let irregular = || in_loops().find(|&(param, _)| !self.addresses.is_counter(param));
        (inputs.iter().find_map(|&value| self.opaque.get(value).copied()).or_else(open))
            .or_else(|| irregular().map(|(_, inner)| Cause::IrregularLoop(inner.at)))
            .unwrap_or(Cause::NoBound)
    }

    /// Lists these values and all that they are computed from, nearest first. A select is bounded if both sides are, so
    /// its condition does not count.
    fn inputs(&self, values: Vec<Value>) -> Vec<Value> {
        backward_slice(values, |value, pending| match self.kernel.def(value) {
            Def::Op(Op::Select { then, otherwise, .. }) => pending.extend([then, otherwise]),
            Def::Op(op) => op.for_each_operand(|operand| pending.push_back(operand)),
            _ => pending.extend(self.arguments.get(value).into_iter().flatten()),
        })
    }

    /// Whether a test of data decides when a thread leaves this loop.
    fn ends_by_data(&self, inner: &Loop) -> bool {
        let (mut inside, mut tests) = (vec![inner.label], Vec::new());
        inner.body.walk(&mut |body| {
            if let Exit::Loop(nested) = &body.exit {
                inside.push(nested.label);
            }
            let leaves = |exit: &Exit, inside: &[Label]| match exit {
                Exit::Jump { label, .. } => !inside.contains(label),
                _ => *exit == Exit::Return,
            };
            for stmt in &body.stmts {
                match &stmt.kind {
                    StmtKind::Block { label, .. } => inside.push(*label),
                    StmtKind::If { cond, body: taken }
                        if leaves(&taken.exit, &inside) || leaves(&body.exit, &inside) =>
                    {
                        tests.push(*cond);
                    }
                    _ => {}
                }
            }
        });
        self.inputs(tests).into_iter().any(|value| self.opaque.contains_idx(value))
    }
}

fn opaque_result(kernel: &Kernel, stmt: &Stmt) -> Option<(Value, Cause)> {
    let (value, cause): (_, fn(Loc) -> Cause) = match stmt.kind {
        StmtKind::Effect { effect: Effect::Shuffle { .. } | Effect::Ballot(_) | Effect::Count(_), result } => {
            (result?, Cause::Lane)
        }
        StmtKind::Effect { result, .. } => (result?, Cause::Memory),
        StmtKind::Let(value) => match kernel.def(value) {
            Def::Op(Op::Convert(_, from) | Op::Bitcast(_, from) | Op::Compare(_, from, _))
                if kernel.ty(from).is_float() =>
            {
                (value, Cause::Float)
            }
            _ if matches!(kernel.ty(value), Scalar::U128 | Scalar::I128) => (value, Cause::Wide),
            _ => return None,
        },
        StmtKind::If { .. } | StmtKind::Block { .. } => return None,
    };
    Some((value, cause(stmt.at)))
}
