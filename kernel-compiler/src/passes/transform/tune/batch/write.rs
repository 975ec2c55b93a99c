//! Writes batches: the loads of all their iterations, and then the rest of each iteration in turn.

use rustc_hash::FxHashMap;

use super::{
    Batch,
    if_convert::{Action, Step},
    plan::{Plan, Timing, can_fail},
    stride::Element,
};
use crate::{
    ir::*,
    passes::transform::{
        edit::wrapping,
        tune::{
            copy::{Cloner, Emitter, clone_label},
            fault::{Fault, planted},
        },
    },
};

/// One iteration of a batch.
#[derive(Clone)]
pub(super) struct Member {
    pub(super) copy: Cloner,
    /// The condition under which the iteration runs, unless that is certain.
    runs: Option<Value>,
}

/// What one batch runs.
pub(super) struct Span<'a> {
    /// The label of the loop that is batched.
    pub(super) source: Label,
    /// The label that takes the loop's parameters, for the code after the batch to go on from.
    pub(super) rest: Label,
    /// The number of iterations.
    pub(super) count: u32,
    /// How many of the iterations run, which is at least one, unless all are known to.
    pub(super) room: Option<Value>,
    /// The values that some loads are known to give, in each iteration.
    pub(super) kept: &'a FxHashMap<Value, &'a [Value]>,
}

impl Plan {
    /// Runs `batches` of the loop `source` from the parameters `first`, and gives the parameters after them.
    pub(super) fn write(
        &self,
        code: &mut Emitter<'_>,
        source: Label,
        first: &[Value],
        batches: &[Batch<'_>],
    ) -> Vec<Value> {
        let mut state = first.to_vec();
        for batch in batches {
            let rest = clone_label(code.kernel, source);
            let body = self.write_batch(Emitter::new(code.kernel, code.at), source, rest, state, batch);
            code.push(StmtKind::Block { label: rest, body });
            state = code.kernel.labels[rest].params.clone();
            if let &Batch::Whole(count @ 8..) = batch {
                self.show_multiples(code, first, &mut state, count);
            }
        }
        state
    }

    /// Spells out that each counter with a stride of 1 has gone a multiple of `count` from its `first` value, so that
    /// the accesses of the next batches can be joined too.
    fn show_multiples(&self, code: &mut Emitter<'_>, first: &[Value], state: &mut [Value], count: u32) {
        for ((&(param, _), &first), value) in self.carried.iter().zip(first).zip(state) {
            if self.constant_stride(code.kernel, param) == Some(1) {
                let shift = code.kernel.constant(Const::u32(count.ilog2()));
                let distance = code.op(Op::Binary(Binary::Sub(Overflow::Wraps), *value, first));
                let batches = code.op(Op::Binary(Binary::Shr, distance, shift));
                let distance = code.op(Op::Binary(Binary::Shl, batches, shift));
                *value = code.op(Op::Binary(Binary::Add(Overflow::Wraps), first, distance));
            }
        }
    }

    /// Builds the body of a block that runs a batch from `init`. Its label, `rest`, receives where the loop is to go on.
    fn write_batch(
        &self,
        mut code: Emitter<'_>,
        source: Label,
        rest: Label,
        init: Vec<Value>,
        batch: &Batch<'_>,
    ) -> Body {
        let (label, kept) = (clone_label(code.kernel, source), &FxHashMap::default());
        let mut state =
            if let Batch::Tail(_) = batch { init.clone() } else { code.kernel.labels[label].params.clone() };
        let leave_unless_whole = |code: &mut Emitter<'_>, state: &[Value], count| {
            let ends = self.ends_within(code, state, count);
            code.leave_if_any(ends, Exit::Jump { label: rest, args: state.to_vec() });
        };
        let (count, room) = match *batch {
            Batch::Whole(count) => {
                leave_unless_whole(&mut code, &state, count);
                (count, None)
            }
            Batch::Bordered { count, interior, batches } => {
                leave_unless_whole(&mut code, &state, count);
                state = interior.write(&mut code, source, &state, batches);
                leave_unless_whole(&mut code, &state, count);
                (count, None)
            }
            Batch::Partial(count) | Batch::Tail(count) => {
                let room = self.room(&mut code, &state, count);
                let is_past = compare(&mut code, Compare::Eq, room, 0);
                code.leave_if_any(vec![is_past], Exit::Jump { label: rest, args: state.clone() });
                (count, Some(room))
            }
        };
        let args = self.run(&mut code, &Span { source, rest, count, room, kept }, &state);
        if let Batch::Tail(_) = batch {
            return Body { stmts: code.stmts, exit: Exit::Jump { label: rest, args } };
        }
        let body = Body { stmts: code.stmts, exit: Exit::Jump { label, args } };
        let batches = Loop { label, init, unroll: Unroll::By(1), body, at: code.at };
        Body { stmts: Vec::new(), exit: Exit::Loop(Box::new(batches)) }
    }

    /// Runs a batch whose tests have been made, and gives the loop's parameters after it.
    pub(super) fn run(&self, code: &mut Emitter<'_>, span: &Span<'_>, start: &[Value]) -> Vec<Value> {
        let (at, mut members) = (code.at, self.members(code, span, start));
        self.run_early(code, span, &mut members, &Exit::Jump { label: span.rest, args: start.to_vec() });
        code.at = at;
        for (step, address) in &self.predicated {
            let addresses = self.addresses(code, step, &members);
            members.iter_mut().zip(addresses).for_each(|(member, own)| _ = member.copy.values.insert(*address, own));
        }
        let mut state = start.to_vec();
        for Member { mut copy, runs } in members {
            // A counter keeps the value that the member has, which does not wait for the iterations before.
            let others = self.carried.iter().zip(&state).filter(|((param, _), _)| !self.early.contains(param));
            copy.values.extend(others.map(|(&(param, _), &value)| (param, value)));
            let label = clone_label(code.kernel, span.source);
            copy.labels.insert(span.source, label);
            let mut body = copy.body(code.kernel, &self.remainder);
            if let Some(cond) = runs {
                let skipped = Body { stmts: Vec::new(), exit: Exit::Jump { label, args: state } };
                let arm = StmtKind::If { cond, body: std::mem::replace(&mut body, skipped) };
                body.stmts.push(code.kernel.new_stmt(arm, at));
            }
            code.push(StmtKind::Block { label, body });
            state = code.kernel.labels[label].params.clone();
        }
        // One multiplication spares each iteration that may be skipped a choice between two counters.
        for ((&(param, _), &first), value) in self.carried.iter().zip(start).zip(&mut state) {
            if let (Some(room), Some(stride)) = (span.room, self.constant_stride(code.kernel, param)) {
                let ty = code.kernel.ty(param);
                let (trips, stride) =
                    (code.op(Op::Convert(ty, room)), code.kernel.constant(Const::new(ty, stride as u128)));
                let distance = code.op(Op::Binary(Binary::Mul(Overflow::Wraps), trips, stride));
                *value = code.op(Op::Binary(Binary::Add(Overflow::Wraps), first, distance));
            }
        }
        state
    }

    /// Starts each iteration of a batch with its counters.
    fn members(&self, code: &mut Emitter<'_>, span: &Span<'_>, start: &[Value]) -> Vec<Member> {
        let mut state = start.to_vec();
        let member = |number| {
            let runs = span.room.filter(|_| number > 0).map(|room| compare(code, Compare::Gt, room, number));
            let (mut member, mut is_checked) = (Member { copy: self.entering(&state), runs }, self.speculative == 0);
            for step in &self.steps {
                match step.action {
                    Action::Compute { value, op } if self.counting.contains(&value) => {
                        member.compute(code, value, op, is_checked && step.guard.is_none());
                    }
                    Action::Leave(leave) => is_checked &= self.timing(leave.cond) <= Timing::Counted,
                    _ => {}
                }
            }
            state = self.carried.iter().map(|&(_, next)| member.copy.of(next)).collect();
            member
        };
        (0..span.count).map(member).collect()
    }

    /// Runs each early step for all iterations before the next. Loads wait until a step needs one of them, so that
    /// those under one guard share a branch.
    fn run_early(&self, code: &mut Emitter<'_>, span: &Span<'_>, members: &mut [Member], hand_over: &Exit) {
        let (mut waiting, mut is_checked) = (Vec::<Step>::new(), self.speculative == 0);
        let mut checks = self.pending_checks();
        for &step in &self.steps {
            let (mut inputs, can_wait) = match step.action {
                Action::Compute { value, op } if self.early.contains(&value) && !self.counting.contains(&value) => {
                    let mut operands = Vec::new();
                    op.for_each_operand(|operand| operands.push(operand));
                    (operands, can_fail(code.kernel, op))
                }
                Action::Load { result, .. } if let Some(values) = span.kept.get(&result) => {
                    for (member, &value) in members.iter_mut().zip(*values) {
                        member.copy.values.insert(result, value);
                    }
                    continue;
                }
                Action::Load { result, address, .. } if self.early.contains(&result) => (vec![address], true),
                Action::Leave(leave) if self.checks.contains(&leave.branch) => {
                    if checks.contains(&leave.taken) {
                        self.run_guarded(code, std::mem::take(&mut waiting), members);
                        let failures = self.next_failures(code, &mut checks, members);
                        code.leave_if_any(failures, hand_over.clone());
                    }
                    continue;
                }
                Action::Leave(leave) => {
                    is_checked &= self.timing(leave.cond) <= Timing::Counted;
                    continue;
                }
                _ => continue,
            };
            inputs.extend(step.guard.filter(|_| can_wait));
            if waiting.iter().any(|earlier| inputs.contains(&result_of(earlier))) {
                self.run_guarded(code, std::mem::take(&mut waiting), members);
            }
            code.at = step.at;
            match step.action {
                Action::Compute { value, op } if !can_wait => {
                    members.iter_mut().for_each(|it| it.compute(code, value, op, is_checked && step.guard.is_none()));
                }
                _ => waiting.push(step),
            }
        }
        self.run_guarded(code, waiting, members);
    }

    /// Runs loads and divisions that do not depend on each other, each where its guard holds.
    fn run_guarded(&self, code: &mut Emitter<'_>, mut steps: Vec<Step>, members: &mut [Member]) {
        while let Some(&Step { guard, .. }) = steps.first() {
            let group: Vec<_> = steps.extract_if(.., |step| step.guard == guard).collect();
            let addresses: Vec<_> = group.iter().map(|step| self.addresses(code, step, members)).collect();
            let run = |code: &mut Emitter<'_>, position: usize, number: usize, member: &Member| {
                code.at = group[position].at;
                match group[position].action {
                    Action::Load { result, align, .. } => load(code, addresses[position][number], align, result),
                    Action::Compute { op, .. } => code.op(op.map(|operand| member.copy.of(operand))),
                    _ => unreachable!("only loads and divisions wait"),
                }
            };
            let certain = members.iter().take_while(|member| guard.is_none() && member.runs.is_none()).count();
            for (position, step) in group.iter().enumerate() {
                for (number, member) in members[..certain].iter_mut().enumerate() {
                    let value = run(code, position, number, member);
                    member.copy.values.insert(result_of(step), value);
                }
            }
            for (number, member) in members.iter_mut().enumerate().skip(certain) {
                let cond = member.guard(code, guard.filter(|_| !planted(Fault::UnguardedLoad)));
                let all = |code: &mut Emitter<'_>| (0..group.len()).map(|it| run(code, it, number, member)).collect();
                let values = only_if(code, cond, all);
                member.copy.values.extend(group.iter().map(result_of).zip(values));
            }
        }
    }

    /// Lists a load's address in each iteration. A division has none.
    fn addresses(&self, code: &mut Emitter<'_>, step: &Step, members: &[Member]) -> Vec<Value> {
        let Action::Load { address, .. } = step.action else { return Vec::new() };
        let Some((Element { base, index, size, bytes }, stride, _)) = self.anchored(code.kernel, step) else {
            return members.iter().map(|member| member.copy.of(address)).collect();
        };
        let lowest = if stride > 0 { 0 } else { members.len() - 1 };
        let ty = if planted(Fault::UnsignedAnchor) { Scalar::U32 } else { Scalar::I32 };
        let signed = code.op(Op::Convert(ty, members[lowest].copy.of(index)));
        let anchor = code.op(Op::Offset { base: members[0].copy.of(base), index: signed, stride: size });
        let address = |number: usize| {
            let distance = number.abs_diff(lowest) as u64 * stride.unsigned_abs() * size + bytes as u64;
            let index = code.kernel.constant(Const::u64(distance));
            code.op(Op::Offset { base: anchor, index, stride: 1 })
        };
        (0..members.len()).map(address).collect()
    }
}

impl Member {
    /// Computes a value. A promise that it does not overflow is kept only if the iteration is sure to get there.
    pub(super) fn compute(&mut self, code: &mut Emitter<'_>, value: Value, op: Op, is_reached: bool) {
        let op = if is_reached && self.runs.is_none() { op } else { wrapping(op) };
        let result = code.op(op.map(|operand| self.copy.of(operand)));
        self.copy.values.insert(value, result);
    }

    /// Gives the condition that this iteration runs and meets `guard`, unless that is certain.
    pub(super) fn guard(&self, code: &mut Emitter<'_>, guard: Option<Value>) -> Option<Value> {
        let conds = self.runs.into_iter().chain(guard.map(|guard| self.copy.of(guard)));
        conds.reduce(|a, b| code.op(Op::Binary(Binary::And, a, b)))
    }
}

fn result_of(step: &Step) -> Value {
    match step.action {
        Action::Compute { value, .. } | Action::Load { result: value, .. } => value,
        _ => unreachable!("only loads and divisions wait"),
    }
}

pub(super) fn compare(code: &mut Emitter<'_>, op: Compare, a: Value, number: u32) -> Value {
    let b = code.kernel.constant(Const::u32(number));
    code.op(Op::Compare(op, a, b))
}

/// Loads a value of the same type as `like`.
pub(super) fn load(code: &mut Emitter<'_>, address: Value, align: u32, like: Value) -> Value {
    code.effect_with_result(Effect::Load { address, align }, code.kernel.ty(like))
}

/// Runs the code that `write` makes only where `cond` is true. It gives that code's values, or zeros elsewhere.
pub(super) fn only_if(
    code: &mut Emitter<'_>,
    cond: Option<Value>,
    write: impl FnOnce(&mut Emitter<'_>) -> Vec<Value>,
) -> Vec<Value> {
    let Some(cond) = cond else { return write(code) };
    let (label, mut inside) = (code.kernel.new_label(), Emitter::new(code.kernel, code.at));
    let args = write(&mut inside);
    let (stmts, mut zeros) = (inside.stmts, Vec::new());
    for &value in &args {
        let ty = code.kernel.ty(value);
        code.kernel.add_label_param(label, ty);
        zeros.push(code.kernel.constant(Const::zero(ty)));
    }
    let arm = StmtKind::If { cond, body: Body { stmts, exit: Exit::Jump { label, args } } };
    let body = Body { stmts: vec![code.kernel.new_stmt(arm, code.at)], exit: Exit::Jump { label, args: zeros } };
    code.push(StmtKind::Block { label, body });
    code.kernel.labels[label].params.clone()
}
