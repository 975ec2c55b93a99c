//! Unrolls loops whose length only the launch knows, with the loads of several iterations issued together.
//!
//! A new loop goes before the old one. It makes the tests of a whole batch at once, and if any would leave the loop or
//! panic, it hands over to the old loop, having done nothing that lasts. So a check on a counter costs one comparison
//! for each batch, and checks on loaded indices cost one branch.

mod padded;

use rustc_hash::FxHashMap;

use super::{
    copy::{Cloner, Emitter, clone_label},
    fault::{Fault, planted},
};
use crate::{
    analysis::{
        loops::{LoopControl, Step, trip_count},
        provenance::{Origin, Provenance},
    },
    ir::*,
    passes::transform::edit::wrapping,
};

/// A loop with a constant length up to this is for LLVM to unroll wholly.
pub(super) const SHORT: u64 = 32;
/// The most statements in a loop's body, for batches of 4, 8 and 16.
const MAX_SIZES: [usize; 3] = [120, 48, 32];

/// How early in a batch a value of one iteration can be computed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timing {
    Invariant,
    /// The value follows from the loop's counters alone.
    Counted,
    /// The value takes loads at addresses that the counters give, or divisions.
    Loaded,
    /// The value can be computed only after the iterations before it.
    Sequential,
}

/// Batches every loop that gains by it, and tells whether there was one.
pub(super) fn run(kernel: &mut Kernel) -> bool {
    let provenance = Provenance::of(kernel);
    let mut root = std::mem::take(&mut kernel.body);
    let changed = visit(kernel, &provenance, &mut root);
    kernel.body = root;
    changed
}

fn visit(kernel: &mut Kernel, provenance: &Provenance, body: &mut Body) -> bool {
    let nested = body.stmts.iter_mut().filter_map(Stmt::body_mut);
    let changed = nested.fold(false, |changed, body| visit(kernel, provenance, body) | changed);
    let Exit::Loop(inner) = &mut body.exit else { return changed };
    if visit(kernel, provenance, &mut inner.body) {
        return true;
    }
    let Some(plan) = Plan::of(kernel, provenance, inner) else { return changed };
    for &batch in plan.batches {
        let (label, batches) = match batch {
            Batch::Whole(count) => plan.write(kernel, inner, count),
            Batch::Padded(count) => plan.write_padded(kernel, inner, count),
        };
        inner.init = kernel.labels[label].params.clone();
        body.stmts.push(kernel.new_stmt(StmtKind::Block { label, body: batches }, inner.at));
    }
    inner.unroll = Unroll::By(1);
    true
}

struct Plan {
    timings: FxHashMap<Value, Timing>,
    /// The loop's parameters, and their values in the next iteration.
    carried: Vec<(Value, Value)>,
    /// The indices of elements that are updated in place. They must rise, so that no iteration reads another's write.
    rising: Vec<Value>,
    /// The new loops, in the order in which they run.
    batches: &'static [Batch],
}

/// The number of iterations that a new loop runs at a time.
#[derive(Clone, Copy)]
enum Batch {
    Whole(u32),
    /// A batch that runs this many iterations, or fewer at the loop's end.
    Padded(u32),
}

impl Plan {
    fn of(kernel: &Kernel, provenance: &Provenance, inner: &Loop) -> Option<Self> {
        let (body, size) = (&inner.body, inner.body.size());
        let Exit::Jump { label, args } = &body.exit else { return None };
        let has_long_loop =
            body.any_exit(|it| matches!(it, Exit::Loop(nested) if trip_count(kernel, nested, SHORT).is_none()));
        let only_relaxed = |it| {
            matches!(
                it,
                Effect::Load { .. } | Effect::Store { .. } | Effect::Atomic { order: MemoryOrder::Relaxed, .. }
            )
        };
        if *label != inner.label
            || inner.unroll != Unroll::Auto
            || size > MAX_SIZES[0]
            || has_long_loop
            || body.any_effect(|effect| !only_relaxed(effect))
            || trip_count(kernel, inner, SHORT).is_some()
        {
            return None;
        }
        let carried: Vec<_> = kernel.labels[*label].params.iter().copied().zip(args.iter().copied()).collect();
        let timings = carried.iter().map(|&(param, _)| (param, Timing::Counted)).collect();
        let mut plan = Self { timings, carried, rising: Vec::new(), batches: &[Batch::Whole(4)] };
        loop {
            plan.time(kernel, provenance, body);
            let is_wrong = |&(param, next): &(Value, Value)| {
                plan.timing(param) == Timing::Counted && plan.timing(next) > Timing::Counted
            };
            let Some((param, _)) = plan.carried.iter().copied().find(is_wrong) else { break };
            plan.timings.insert(param, Timing::Sequential);
        }

        let (mut loads, mut has_end, mut checks_data) = (0, false, false);
        for stmt in &body.stmts {
            match stmt.kind {
                StmtKind::If { cond, body: ref arm } if !arm.jumps_to(*label) => match plan.timing(cond) {
                    timing @ (Timing::Invariant | Timing::Counted) => has_end |= timing == Timing::Counted,
                    Timing::Loaded
                        if matches!(arm.exit, Exit::Panic { .. }) && !plan.involves_counters(kernel, cond) =>
                    {
                        checks_data = true
                    }
                    Timing::Loaded | Timing::Sequential => return None,
                },
                StmtKind::Block { label, ref body } if body.is_left_only_by(label) && !body.can_panic() => {}
                StmtKind::If { .. } | StmtKind::Block { .. } => return None,
                StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(result) } => {
                    loads +=
                        usize::from(plan.timing(result) == Timing::Loaded && plan.timing(address) != Timing::Invariant);
                }
                StmtKind::Effect { .. } | StmtKind::Let(_) => {}
            }
        }
        // The rows of a sparse matrix are short, and a warp waits for each loop as long as any of its lanes is in it.
        if checks_data && size <= MAX_SIZES[1] && plan.can_pad(kernel, body) {
            plan.batches = &[Batch::Padded(8)];
        } else if loads == 1 && !checks_data && size <= MAX_SIZES[2] {
            plan.batches = &[Batch::Whole(16), Batch::Whole(8), Batch::Whole(4)];
        } else if loads <= 2 && !checks_data && size <= MAX_SIZES[1] {
            plan.batches = &[Batch::Whole(8), Batch::Whole(4)];
        }
        (has_end && loads > 0).then_some(plan)
    }

    fn timing(&self, value: Value) -> Timing {
        self.timings.get(&value).copied().unwrap_or(Timing::Invariant)
    }

    fn time(&mut self, kernel: &Kernel, provenance: &Provenance, body: &Body) {
        self.rising.clear();
        for (position, stmt) in body.stmts.iter().enumerate() {
            let mut timing = Timing::Invariant;
            kernel.for_each_operand(stmt, |operand| timing = timing.max(self.timing(operand)));
            match stmt.kind {
                StmtKind::Let(value) => {
                    // It must stay behind its checks.
                    let is_division = matches!(kernel.op_of(value), Op::Binary(Binary::Div | Binary::Rem, ..));
                    let least =
                        if is_division && kernel.ty(value).is_int() { Timing::Loaded } else { Timing::Invariant };
                    self.timings.insert(value, timing.max(least));
                }
                StmtKind::Effect { effect, result: Some(result) } => {
                    let is_early = matches!(effect, Effect::Load { address, .. } if self.may_load_early(kernel, provenance, body, position, address));
                    self.timings.insert(result, if is_early { timing.max(Timing::Loaded) } else { Timing::Sequential });
                }
                StmtKind::Block { label, .. } => {
                    self.timings.extend(kernel.labels[label].params.iter().map(|&param| (param, Timing::Sequential)));
                }
                StmtKind::Effect { result: None, .. } | StmtKind::If { .. } => {}
            }
        }
    }

    /// Whether the load at `position` reads a buffer, and the same whether or not the iterations before have written.
    fn may_load_early(
        &mut self,
        kernel: &Kernel,
        provenance: &Provenance,
        body: &Body,
        position: usize,
        address: Value,
    ) -> bool {
        let Some(buffer @ Origin::Buffer(_)) = provenance.origins(address).single() else { return false };
        let may_reach = |pointer| !provenance.origins(pointer).all(|origin| origin != buffer);
        let writes = |effect| matches!(effect, Effect::Store { address, .. } | Effect::Atomic { address, .. } if may_reach(address));
        if !body.any_effect(writes) || planted(Fault::IgnoreWrites) {
            return true;
        }
        let Def::Op(Op::Offset { base, index, stride }) = kernel.def(address) else { return false };
        let is_own_element = |effect| matches!(effect, Effect::Store { address: to, value, .. } if to == address && kernel.ty(value).size() <= stride);
        let before = Body { stmts: body.stmts[..position].to_vec(), exit: Exit::Unreachable };
        let StmtKind::Effect { result: Some(loaded), .. } = body.stmts[position].kind else { return false };
        let is_update = (self.timing(base), self.timing(index)) == (Timing::Invariant, Timing::Counted)
            && kernel.ty(loaded).size() <= stride
            && !before.any_effect(writes)
            && !body.any_effect(|effect| writes(effect) && !is_own_element(effect));
        self.rising.extend((is_update && !planted(Fault::NeverSameElement)).then_some(index));
        is_update
    }

    /// Whether a test of loaded data involves a counter too. It could then be what keeps the next iteration's loads in
    /// bounds, and those now come before it.
    fn involves_counters(&self, kernel: &Kernel, value: Value) -> bool {
        match (self.timing(value), kernel.def(value)) {
            (Timing::Counted, _) => true,
            (Timing::Loaded, Def::Op(op)) => {
                let mut tells = false;
                op.for_each_operand(|operand| tells = tells || self.involves_counters(kernel, operand));
                tells
            }
            _ => false,
        }
    }

    /// Builds a block that runs whole batches. It gives the block's label, which receives where the old loop is to
    /// start, and its body.
    fn write(&self, kernel: &mut Kernel, inner: &Loop, count: u32) -> (Label, Body) {
        let (rest, label) = (clone_label(kernel, inner.label), clone_label(kernel, inner.label));
        let (stmts, start) = (&inner.body.stmts, kernel.labels[label].params.clone());
        let hand_over = Exit::Jump { label: rest, args: start.clone() };
        let mut code = Emitter::new(kernel, inner.at);

        // Until the tests have passed, nothing shows that the counters do not overflow.
        let trials = self.count_ahead(&mut code, stmts, &start, count, wrapping);
        let mut ends = Vec::new();
        for stmt in stmts {
            if let StmtKind::If { cond, .. } = stmt.kind
                && self.timing(cond) <= Timing::Counted
            {
                let once = self.test_once(&mut code, inner, cond, &trials[0], count);
                ends.extend(
                    once.map_or_else(|| trials.iter().map(|trial| trial.of(cond)).collect(), |once| vec![once]),
                );
            }
        }
        for (&index, pair) in self.rising.iter().flat_map(|index| trials.windows(2).map(move |pair| (index, pair))) {
            ends.push(code.op(Op::Compare(Compare::Ge, pair[0].of(index), pair[1].of(index))));
        }
        code.leave_if_any(ends, hand_over.clone());

        let mut copies = self.count_ahead(&mut code, stmts, &start, count, |op| op);
        self.load_together(&mut code, stmts, &mut copies, &hand_over);
        let mut state = start;
        for copy in &mut copies {
            copy.values.extend(self.carried.iter().map(|it| it.0).zip(state));
            let sequential = stmts.iter().filter(|stmt| self.timing_of(stmt) == Timing::Sequential);
            code.stmts.extend(sequential.map(|stmt| copy.stmt(code.kernel, stmt)));
            state = copy.of_all(inner.body.exit.operands());
        }
        let body = Body { stmts: code.stmts, exit: Exit::Jump { label, args: state } };
        let batches = Loop { label, init: inner.init.clone(), unroll: Unroll::By(1), body, at: inner.at };
        (rest, Body { stmts: Vec::new(), exit: Exit::Loop(Box::new(batches)) })
    }

    fn load_together(&self, code: &mut Emitter<'_>, stmts: &[Stmt], copies: &mut [Cloner], hand_over: &Exit) {
        for stmt in stmts.iter().filter(|stmt| self.timing_of(stmt) == Timing::Loaded) {
            code.at = stmt.at;
            match stmt.kind {
                StmtKind::If { cond, .. } => {
                    code.leave_if_any(copies.iter().map(|it| it.of(cond)).collect(), hand_over.clone())
                }
                _ => code.stmts.extend(copies.iter_mut().map(|copy| copy.stmt(code.kernel, stmt))),
            }
        }
    }

    fn timing_of(&self, stmt: &Stmt) -> Timing {
        match stmt.kind {
            StmtKind::Let(value) | StmtKind::Effect { result: Some(value), .. } | StmtKind::If { cond: value, .. } => {
                self.timing(value)
            }
            StmtKind::Effect { result: None, .. } | StmtKind::Block { .. } => Timing::Sequential,
        }
    }

    /// Computes what the counters alone decide, for each iteration of a batch.
    fn count_ahead(
        &self,
        code: &mut Emitter<'_>,
        stmts: &[Stmt],
        start: &[Value],
        count: u32,
        adjust: fn(Op) -> Op,
    ) -> Vec<Cloner> {
        let mut state = start.to_vec();
        let iteration = |_| {
            let mut copy = Cloner::default();
            copy.values.extend(self.carried.iter().map(|it| it.0).zip(state.iter().copied()));
            for stmt in stmts {
                if let StmtKind::Let(value) = stmt.kind
                    && self.timing(value) <= Timing::Counted
                {
                    // A promise about an invariant value may rest on a check of data, which is still to come.
                    let adjust = if self.timing(value) == Timing::Counted { adjust } else { wrapping };
                    let op = adjust(code.kernel.op_of(value));
                    let kind = StmtKind::Let(copy.define(code.kernel, value, op));
                    code.stmts.push(code.kernel.new_stmt(kind, stmt.at));
                }
            }
            state = self.carried.iter().map(|&(_, next)| copy.of(next)).collect();
            copy
        };
        (0..count).map(iteration).collect()
    }

    /// Turns `counter >= limit`, for a counter with a constant step, into one test that is true if any iteration's
    /// would be.
    fn test_once(
        &self,
        code: &mut Emitter<'_>,
        inner: &Loop,
        cond: Value,
        first: &Cloner,
        count: u32,
    ) -> Option<Value> {
        let Def::Op(Op::Compare(Compare::Ge, counter, limit)) = code.kernel.def(cond) else { return None };
        let Step::Constant(step) = LoopControl::of(inner).counter(code.kernel, counter)?.step else { return None };
        let ty = code.kernel.ty(counter);
        if self.timing(limit) != Timing::Invariant || !ty.is_int() || !(1..1 << 20).contains(&step) {
            return None;
        }
        let span = step as u32 * (count - 1 - u32::from(planted(Fault::LastUntested)));
        let floor = code.kernel.constant(Const::new(ty, Const::min_of(ty).bits() + u128::from(span)));
        let limit = code.op(Op::Binary(Binary::Max, first.of(limit), floor));
        let limit = code.with_number(Binary::Sub(Overflow::Never), limit, span);
        Some(code.op(Op::Compare(Compare::Ge, first.of(counter), limit)))
    }
}
