//! Reduces a variant to its [skeleton](Skeleton), which the runtime's cost model runs.

mod instructions;
mod round_trips;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use kernel_abi::skeleton::{self, AccessKind, Input, Jump, Skeleton, Slot, Step, Test};
use la_arena::ArenaMap;
use rustc_hash::{FxHashMap, FxHashSet};

use self::{instructions::Instructions, round_trips::RoundTrips};
use super::{
    dependence::backward_slice,
    loops::LoopControl,
    provenance::{Origin, Provenance},
    vector_accesses::{self, ScalarAccess},
};
use crate::ir::*;

pub(crate) fn skeleton(kernel: &Kernel) -> Skeleton {
    let (provenance, from_data) = (Provenance::of(kernel), from_data(kernel));
    let (instructions, round_trips) = (Instructions::of(kernel), RoundTrips::of(kernel, &provenance));
    let mut builder = Builder {
        kernel,
        provenance,
        instructions,
        round_trips,
        votes: votes(kernel, &from_data),
        from_data,
        slots: ArenaMap::new(),
        result: Skeleton::default(),
    };
    builder.allocate_slots();
    builder.body(&kernel.body, None, 1.0);
    builder.result
}

/// Finds the values that the host cannot compute, since they come from memory or from another thread.
fn from_data(kernel: &Kernel) -> FxHashSet<Value> {
    let mut users = ArenaMap::<Value, Vec<Value>>::new();
    kernel.for_each_argument(|param, argument| users.entry(argument).or_default().push(param));
    let mut sources = Vec::new();
    for (value, data) in kernel.values.iter() {
        match data.def {
            Def::Op(op) => op.for_each_operand(|operand| users.entry(operand).or_default().push(value)),
            Def::Effect | Def::Base(_) => sources.push(value),
            Def::Const(_) | Def::Param(_) | Def::Builtin(_) | Def::Label(_) => {}
        }
    }
    backward_slice(sources, |value, pending| pending.extend(users.get(value).into_iter().flatten()))
        .into_iter()
        .collect()
}

/// Finds the values that depend on data only through ballots.
fn votes(kernel: &Kernel, from_data: &FxHashSet<Value>) -> FxHashSet<Value> {
    let mut votes = FxHashSet::default();
    kernel.body.for_each_stmt(&mut |stmt| match stmt.kind {
        StmtKind::Effect { effect: Effect::Ballot(_), result } => votes.extend(result),
        StmtKind::Let(value) if from_data.contains(&value) => {
            let mut is_vote = true;
            kernel.op_of(value).for_each_operand(|it| is_vote &= votes.contains(&it) || !from_data.contains(&it));
            votes.extend(is_vote.then_some(value));
        }
        _ => {}
    });
    votes
}

fn is_buffer(provenance: &Provenance, pointer: Value) -> bool {
    provenance.origins(pointer).all(|origin| matches!(origin, Origin::Buffer(_)))
}

struct Builder<'a> {
    kernel: &'a Kernel,
    provenance: Provenance,
    instructions: Instructions<'a>,
    round_trips: RoundTrips,
    from_data: FxHashSet<Value>,
    votes: FxHashSet<Value>,
    /// The values that the skeleton computes.
    slots: ArenaMap<Value, Slot>,
    result: Skeleton,
}

impl Builder<'_> {
    /// Gives a slot to each value that the host can compute, and that a branch or an access to a buffer needs.
    fn allocate_slots(&mut self) {
        let (kernel, mut roots) = (self.kernel, Vec::new());
        kernel.body.for_each_stmt(&mut |stmt| match stmt.kind {
            StmtKind::If { cond, ref body } if !body.fails_from(0) => roots.push(cond),
            _ => roots.extend(self.buffer_access(stmt).map(|access| access.base)),
        });
        roots.retain(|root| !self.from_data.contains(root));
        let (arguments, layout) = (kernel.label_arguments(), kernel.param_layout());
        let needed = backward_slice(roots, |value, pending| match kernel.def(value) {
            Def::Op(op) => op.for_each_operand(|operand| pending.push_back(operand)),
            _ => pending.extend(arguments.get(value).into_iter().flatten()),
        });
        for value in needed {
            self.slots.insert(value, Slot(self.result.slots.len() as u32));
            self.result.slots.push(match kernel.def(value) {
                Def::Const(constant) => Input::Number(constant.ty(), constant.bits()),
                Def::Param(param) => Input::Param(kernel.param_slot(&layout, param)),
                Def::Builtin(builtin) => Input::Builtin(builtin),
                Def::Base(_) | Def::Op(_) | Def::Effect | Def::Label(_) => Input::Number(kernel.ty(value), 0),
            });
        }
    }

    fn buffer_access(&self, stmt: &Stmt) -> Option<BufferAccess> {
        let access = match (ScalarAccess::of(self.kernel, 0, stmt), &stmt.kind) {
            (Some(ScalarAccess { base, kind, size, .. }), _) => {
                let kind = if kind == Access::Read { AccessKind::Load } else { AccessKind::Store };
                BufferAccess { base, kind, size: size as u8 }
            }
            (None, &StmtKind::Effect { effect: Effect::Atomic { address, .. }, result }) => {
                let size = result.map_or(4, |value| self.kernel.ty(value).size() as u8);
                BufferAccess { base: address, kind: AccessKind::Atomic, size }
            }
            _ => return None,
        };
        is_buffer(&self.provenance, access.base).then_some(access)
    }

    /// Adds a body that is directly in the loop `within`, whose iterations wait for their loads `overlap` at a time.
    fn body(&mut self, body: &Body, within: Option<Label>, overlap: f32) -> skeleton::BodyId {
        // The width of each vector at its first member, and nothing at the others.
        let mut widths = FxHashMap::default();
        for vector in vector_accesses::in_place(self.kernel, &self.provenance, &body.stmts) {
            let width = |number| (number == 0).then_some(vector.width);
            widths.extend(vector.members.iter().enumerate().map(|(number, it)| (it.position, width(number))));
        }
        let (mut steps, mut run) = (Vec::new(), StraightRun::default());
        for (position, stmt) in body.stmts.iter().enumerate() {
            run.round_trips += self.round_trips.at(stmt) / overlap;
            let width = widths.get(&position).copied();
            if width == Some(None) {
                continue;
            }
            run.instructions += self.instructions.count(&self.provenance, stmt);
            match stmt.kind {
                StmtKind::Let(value) => {
                    let op = |&slot| Step::Let(slot, self.kernel.op_of(value).map(|operand| self.slots[operand]));
                    steps.extend(self.slots.get(value).map(op));
                }
                StmtKind::Effect { .. } => {
                    let Some(access) = self.buffer_access(stmt) else { continue };
                    let size = width.flatten().map_or(access.size, |width| width as u8);
                    *run.accesses.entry(BufferAccess { size, ..access }).or_default() += 1;
                }
                StmtKind::If { body: ref arm, .. } if arm.fails_from(0) => {}
                StmtKind::If { cond, body: ref arm } => {
                    std::mem::take(&mut run).finish(&self.slots, &mut steps);
                    let test = match self.slots.get(cond) {
                        Some(&slot) => Test::Slot(slot),
                        None if self.votes.contains(&cond) => {
                            Test::Vote { is_likely: is_likely(body, position, within) }
                        }
                        None => Test::Data { is_likely: is_likely(body, position, within) },
                    };
                    steps.push(Step::If(test, self.body(arm, within, overlap)));
                }
                StmtKind::Block { label, body: ref inner } => {
                    std::mem::take(&mut run).finish(&self.slots, &mut steps);
                    steps.push(Step::Block(convert(label), self.body(inner, within, overlap)));
                }
            }
        }
        run.finish(&self.slots, &mut steps);
        let exit = match &body.exit {
            Exit::Jump { label, args } => skeleton::Exit::Jump(self.jump(*label, args)),
            Exit::Loop(inner) => {
                let is_counted = LoopControl::of(inner).exit_tests().iter().any(|it| self.slots.contains_idx(it.0));
                let overlap = if is_counted { round_trips::overlap(inner) } else { 1.0 };
                let body = self.body(&inner.body, Some(inner.label), overlap);
                skeleton::Exit::Loop { entry: self.jump(inner.label, &inner.init), body, is_counted }
            }
            Exit::Return | Exit::Panic { .. } | Exit::Unreachable => skeleton::Exit::End,
        };
        self.result.bodies.push(skeleton::Body { steps, exit });
        skeleton::BodyId(self.result.bodies.len() as u32 - 1)
    }

    fn jump(&self, label: Label, args: &[Value]) -> Jump {
        let pairs = self.kernel.labels[label].params.iter().zip(args);
        let moves = pairs.filter_map(|(&param, &arg)| Some((*self.slots.get(param)?, self.slots[arg]))).collect();
        Jump { label: convert(label), moves }
    }
}

fn convert(label: Label) -> skeleton::Label {
    skeleton::Label(label.into_raw().into())
}

/// Guesses whether the `If` at this position is taken: a thread stays in its loop, does not fail, and takes the longer side.
fn is_likely(body: &Body, position: usize, within: Option<Label>) -> bool {
    let (arm, rest) = (body.stmts[position].body().expect("it is an `If`"), &body.stmts[position + 1..]);
    let rest_repeats = |label| {
        let mut later = rest.iter().filter_map(Stmt::body);
        body.exit.target() == Some(label) || later.any(|inner| inner.jumps_to(label))
    };
    match within.map(|label| (arm.jumps_to(label), rest_repeats(label))) {
        _ if matches!(body.exit, Exit::Loop(_)) => false,
        Some((arm_repeats, rest_repeats)) if arm_repeats != rest_repeats => arm_repeats,
        _ => body.fails_from(position + 1) || arm.size() > rest.iter().map(|it| it.body().map_or(1, Body::size)).sum(),
    }
}

/// An access, at a constant distance from `base`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BufferAccess {
    base: Value,
    kind: AccessKind,
    size: u8,
}

/// The work of statements with no branch between them.
#[derive(Default)]
struct StraightRun {
    instructions: f32,
    round_trips: f32,
    accesses: BTreeMap<BufferAccess, u32>,
}

impl StraightRun {
    fn finish(self, slots: &ArenaMap<Value, Slot>, steps: &mut Vec<Step>) {
        let Self { instructions, round_trips, accesses } = self;
        steps.extend((instructions > 0.0).then_some(Step::Compute { instructions, round_trips }));
        let step = |(BufferAccess { base, kind, size }, count)| Step::Access {
            base: slots.get(base).copied(),
            kind,
            size,
            count,
        };
        steps.extend(accesses.into_iter().map(step));
    }
}
