//! Decides which steps of an iteration may run before the iterations ahead of it have ended.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    DEPTHS, SHORT, fence,
    if_convert::{Action, Iteration, Leave, Step},
    stride::{Element, Stride},
};
use crate::{
    analysis::{
        dependence::backward_slice,
        loops::{InclusiveRange, trip_count},
        provenance::{Origin, Provenance},
        uniformity::Uniformity,
    },
    ir::*,
    passes::transform::tune::{
        copy::Emitter,
        fault::{Fault, planted},
    },
};

/// The most steps on data under a loop's guards that are left for the assembler to predicate. With their addresses, that
/// is about the seven instructions up to which NVIDIA's predicates a branch.
const MAX_PREDICATED: usize = 5;

/// A loop with barriers or warp operations and a constant length up to this is not batched. LLVM unrolls few longer ones.
const SHORT_CONVERGENT: u64 = 7;

/// How early in a batch a value of one iteration can be computed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timing {
    Invariant,
    /// The value follows from the loop's counters alone.
    Counted,
    /// The value takes loads at addresses that the counters give, or divisions.
    Loaded,
    /// The value can be computed only after the iterations before it.
    Sequential,
}

#[derive(Default)]
pub(super) struct Plan {
    /// The loop's body, as far as batches run it.
    pub(super) body: Body,
    /// Whether the loop has barriers or warp operations. Its threads must then all be in the same batch, so data never
    /// ends one, and other threads may write any memory that is not read-only between its iterations.
    pub(super) is_convergent: bool,
    pub(super) steps: Vec<Step>,
    /// The loop's parameters, and their values in the next iteration.
    pub(super) carried: Vec<(Value, Value)>,
    /// The branches of which both sides stay in the loop, each with its condition if it has no guard.
    pub(super) branches: Vec<(StmtId, Option<Value>)>,
    /// The operation of each value that a step computes.
    pub(super) ops: FxHashMap<Value, Op>,
    timings: FxHashMap<Value, Timing>,
    pub(super) strides: FxHashMap<Value, Stride>,
    /// The 64-bit integers that are a constant from a 32-bit one with a stride, and that one.
    pub(super) widened: FxHashMap<Value, Value>,
    /// The memory that each early load reads, by the load's result.
    pub(super) origins: FxHashMap<Value, Origin>,
    /// The conditions that follow from the counters, and that must be false in every iteration of a batch.
    pub(super) tests: Vec<Value>,
    /// Those of the `tests` that end the loop without a panic.
    pub(super) ends: Vec<Value>,
    /// The branches that check loaded values, which a batch makes for all its iterations at once.
    pub(super) checks: Vec<StmtId>,
    /// The branches behind the `tests` and the `checks`.
    hoisted: Vec<Leave>,
    /// Whether a check or a `break` on data stays in each iteration.
    pub(super) has_late_exit: bool,
    /// How many steps come before the last exit on data that the next iteration may depend on to be defined. A batch
    /// runs those steps for iterations that may never start.
    pub(super) speculative: usize,
    /// The indices of elements that are updated in place. They must differ, so that no iteration reads another's write.
    pub(super) updated: Vec<Value>,
    /// The values that a batch computes before its first iteration: its tests, its loads and what they take.
    pub(super) early: FxHashSet<Value>,
    /// Those of the `early` values that lead from one iteration's counters to the next one's.
    pub(super) counting: FxHashSet<Value>,
    /// The loads that stay in the `remainder`, but whose addresses are computed early. The value stands for the address.
    pub(super) predicated: Vec<(Step, Value)>,
    /// The loop's body without what a batch does early.
    pub(super) remainder: Body,
}

impl Plan {
    /// Plans a loop's batches, if its counters decide when it ends and it has no ordered atomic operation.
    pub(super) fn of(kernel: &mut Kernel, provenance: &Provenance, inner: &Loop) -> Option<Self> {
        let body = &inner.body;
        // A loop of shuffles has a step for each bit of a lane's number, although only the target knows how many.
        let is_long = |nested: &&Loop| {
            trip_count(kernel, nested, SHORT).is_none() && !nested.body.any_effect(Effect::is_convergent)
        };
        let is_ordered = |effect| match effect {
            Effect::Atomic { order, .. } => order != MemoryOrder::Relaxed,
            _ => matches!(effect, Effect::Fence(_) | Effect::Assembly { .. } | Effect::Expect(_)),
        };
        let short = if body.any_effect(Effect::is_convergent) { SHORT_CONVERGENT } else { SHORT };
        if inner.unroll != Unroll::Auto
            || DEPTHS.iter().all(|&(_, most)| body.size() > most)
            || body.any_effect(is_ordered)
            || body.loops().iter().any(is_long)
            || trip_count(kernel, inner, short + 1).is_some_and(|trips| trips <= short)
        {
            return None;
        }
        let inner = without_flag(kernel, inner);
        Self::assuming(kernel, provenance, &inner, &FxHashMap::default())
    }

    /// Plans a loop's batches, given that each key of `equal` has its entry's value.
    pub(super) fn assuming(
        kernel: &mut Kernel,
        provenance: &Provenance,
        inner: &Loop,
        equal: &FxHashMap<Value, Value>,
    ) -> Option<Self> {
        let plan = Self::unfenced(kernel, provenance, inner, equal)?;
        if plan.speculative == 0 {
            return Some(plan);
        }
        // Merged threads already have several loads in flight.
        let loads = plan.speculative_loads(kernel).filter(|_| kernel.merging.is_none())?;
        let mut fenced = inner.clone();
        fence::insert(kernel, &mut fenced.body, &loads)?;
        let plan = Self::unfenced(kernel, provenance, &fenced, equal)?;
        plan.speculative_loads(kernel)?.is_subset(&loads).then_some(plan)
    }

    /// Lists the early loads that an iteration which never starts could make outside their buffers. It gives `None` if
    /// such an iteration could divide by zero.
    fn speculative_loads(&self, kernel: &Kernel) -> Option<FxHashSet<Value>> {
        let mut loads = FxHashSet::default();
        for step in &self.steps[..self.speculative] {
            match step.action {
                // The batch's first iteration does start, and makes the same load.
                Action::Load { address, .. } if step.guard.is_none() && self.is_invariant(address) => {}
                Action::Load { result, .. } if self.early.contains(&result) => _ = loads.insert(result),
                Action::Compute { value, op } if self.early.contains(&value) && can_fail(kernel, op) => return None,
                _ => {}
            }
        }
        Some(loads)
    }

    fn unfenced(
        kernel: &mut Kernel,
        provenance: &Provenance,
        inner: &Loop,
        equal: &FxHashMap<Value, Value>,
    ) -> Option<Self> {
        let Iteration { mut steps, carried, branches } = Iteration::of(kernel, inner)?;
        for step in &mut steps {
            if let Action::Compute { value, op } = &mut step.action
                && let Some(&same) = equal.get(value)
            {
                *op = Op::Convert(kernel.ty(same), same);
            }
        }
        let timings = carried.iter().map(|&(param, _)| (param, Timing::Counted)).collect();
        let mut plan = Self { body: inner.body.clone(), steps, carried, branches, timings, ..Self::default() };
        plan.is_convergent = inner.body.any_effect(Effect::is_convergent);
        loop {
            plan.time(kernel, provenance);
            let is_wrong = |&(param, next): &(Value, Value)| {
                plan.timing(param) == Timing::Counted && plan.timing(next) > Timing::Counted
            };
            let Some((param, _)) = plan.carried.iter().copied().find(is_wrong) else { break };
            plan.timings.insert(param, Timing::Sequential);
        }
        plan.hoisted = plan.sort_exits(kernel);
        plan.find_strides(kernel, inner);
        plan.divide(kernel, Vec::new(), &[]);
        plan.tests.iter().any(|&test| plan.timing(test) == Timing::Counted).then_some(plan)
    }

    /// Divides the loop's body anew, for batches that are mostly whole.
    ///
    /// The loads that have guards stay where they are, if the assembler will predicate all that is under those guards. It
    /// then overlaps the loads itself, and needs no value for one that is skipped. Otherwise branches part the
    /// iterations, and what they test is computed early, where the iterations' arithmetic overlaps.
    pub(super) fn schedule(&mut self, kernel: &mut Kernel) {
        let is_work = |step: &&Step| match step.action {
            Action::Compute { value, .. } => self.timing(value) > Timing::Counted,
            Action::Load { .. } | Action::Write { .. } | Action::Opaque(_) | Action::Leave(_) => true,
        };
        let work: Vec<Step> = self.steps.iter().filter(|step| step.guard.is_some()).filter(is_work).copied().collect();
        let has_branch = |step: &Step| match step.action {
            Action::Compute { op, .. } => matches!(op, Op::Binary(Binary::Div, ..) | Op::Unary(Unary::Sqrt, _)),
            Action::Opaque(_) | Action::Leave(_) => true,
            Action::Load { .. } | Action::Write { .. } => false,
        };
        if work.len() <= MAX_PREDICATED && !work.iter().any(has_branch) {
            return self.divide(kernel, work, &[]);
        }
        let can_fail = |value| self.ops.get(&value).is_some_and(|&op| can_fail(kernel, op));
        let is_safe = |&cond: &Value| {
            self.timing(cond) == Timing::Loaded && !self.inputs([cond], false).into_iter().any(can_fail)
        };
        let conds: Vec<_> = self.branches.iter().filter_map(|&(_, cond)| cond).filter(is_safe).collect();
        self.divide(kernel, Vec::new(), &conds);
    }

    pub(super) fn timing(&self, value: Value) -> Timing {
        self.timings.get(&value).copied().unwrap_or(Timing::Invariant)
    }

    /// Counts the addresses in buffers that each iteration loads from early, and that change with the iteration.
    pub(super) fn buffer_loads(&self) -> usize {
        let addresses = self.steps.iter().filter_map(|step| match step.action {
            Action::Load { result, address, .. } if matches!(self.origins.get(&result), Some(Origin::Buffer(_))) => {
                Some(address).filter(|&address| self.timing(address) != Timing::Invariant)
            }
            _ => None,
        });
        FxHashSet::from_iter(addresses).len()
    }

    /// Takes the loop's way out at once, if batches that have run while four iterations were left, and then for up to
    /// three more, are sure to have run them all. What is left of the loop is then dead code.
    pub(super) fn skip_loop(&self, kernel: &mut Kernel, inner: &mut Loop) {
        let Some(&Leave { branch, arm_stays, taken, .. }) = self.hoisted.first() else { return };
        let is_exact = self.hoisted.len() == 1 && self.updated.is_empty() && self.is_counted_exactly(kernel, taken);
        if is_exact || planted(Fault::TailAlwaysEnds) {
            let leaves = kernel.constant(Const::bool(!arm_stays));
            for stmt in inner.body.stmts.iter_mut().filter(|stmt| stmt.id == branch) {
                if let StmtKind::If { cond, .. } = &mut stmt.kind {
                    *cond = leaves;
                }
            }
        }
    }

    /// Whether a batch may test a way out on data for all its iterations at once.
    fn can_check_early(&self, leave: Leave) -> bool {
        leave.is_check && !self.is_convergent
    }

    /// Whether all of a block's threads agree on which batches run.
    pub(super) fn is_uniform(&self, uniformity: &Uniformity) -> bool {
        self.inputs(self.tests.iter().copied(), false).into_iter().all(|value| uniformity.is_uniform(value))
    }

    /// Whether data can end the loop, with a panic or without.
    pub(super) fn tests_data(&self) -> bool {
        self.has_late_exit || !self.checks.is_empty()
    }

    pub(super) fn has_guarded_load(&self) -> bool {
        let is_early = |action| matches!(action, Action::Load { result, .. } if self.origins.contains_key(&result));
        self.steps.iter().any(|step| step.guard.is_some() && is_early(step.action))
    }

    fn time(&mut self, kernel: &Kernel, provenance: &Provenance) {
        self.updated.clear();
        self.origins.clear();
        // What can fail must stay behind the checks before it.
        let mut earliest = Timing::Loaded;
        for position in 0..self.steps.len() {
            let Step { action, guard, .. } = self.steps[position];
            let guarded = guard.map_or(earliest, |guard| self.timing(guard).max(earliest));
            match action {
                Action::Compute { value, op } => {
                    let mut timing = if can_fail(kernel, op) { guarded } else { Timing::Invariant };
                    op.for_each_operand(|operand| timing = timing.max(self.timing(operand)));
                    self.timings.insert(value, timing);
                    self.ops.insert(value, op);
                }
                Action::Load { result, address, .. } => {
                    let origin = provenance.origins(address).single().filter(|&origin| {
                        guarded.max(self.timing(address)) == Timing::Loaded
                            && origin.as_local(kernel).is_none()
                            && (!self.is_convergent || origin.is_read_only(kernel))
                            && self.is_undisturbed(kernel, provenance, position, origin)
                    });
                    self.origins.extend(origin.map(|origin| (result, origin)));
                    self.timings.insert(result, if origin.is_some() { Timing::Loaded } else { Timing::Sequential });
                }
                Action::Opaque(value) => _ = self.timings.insert(value, Timing::Sequential),
                Action::Leave(leave) if !self.can_check_early(leave) && self.timing(leave.taken) > Timing::Counted => {
                    earliest = Timing::Sequential;
                }
                Action::Leave(leave) if self.timing(leave.cond) > Timing::Counted => {
                    earliest = earliest.max(self.timing(leave.taken));
                }
                Action::Leave(_) | Action::Write { .. } => {}
            }
        }
    }

    /// Whether the load at `position` reads the same from `origin` whether or not the iterations before have written.
    fn is_undisturbed(&mut self, kernel: &Kernel, provenance: &Provenance, position: usize, origin: Origin) -> bool {
        let Action::Load { result, address, .. } = self.steps[position].action else { return false };
        let writes = self.steps.iter().enumerate().filter_map(|(place, step)| match step.action {
            Action::Write { address, size } if !provenance.origins(address).all(|other| other != origin) => {
                Some((place, address, size))
            }
            _ => None,
        });
        let writes: Vec<_> = writes.collect();
        if writes.is_empty() || planted(Fault::IgnoreWrites) {
            return true;
        }
        let Def::Op(Op::Offset { base, index, stride }) = kernel.def(address) else { return false };
        let is_own_element = |(place, to, size): (usize, Value, Option<u64>)| {
            place > position && to == address && size.is_some_and(|size| size <= stride)
        };
        let is_update = (self.timing(base), self.timing(index)) == (Timing::Invariant, Timing::Counted)
            && kernel.ty(result).size() <= stride
            && writes.into_iter().all(is_own_element);
        self.updated.extend((is_update && !planted(Fault::NeverSameElement)).then_some(index));
        is_update
    }

    /// Sorts the ways out of the loop into `tests` and `checks`, and lists those branches. The others stay where they are.
    fn sort_exits(&mut self, kernel: &Kernel) -> Vec<Leave> {
        let mut hoisted = Vec::new();
        for (position, Step { action, guard, .. }) in self.steps.clone().into_iter().enumerate() {
            let Action::Leave(leave @ Leave { cond, taken, is_check, .. }) = action else { continue };
            if self.timing(taken) <= Timing::Counted {
                self.tests.push(taken);
                self.ends.extend((!is_check).then_some(taken));
            } else if is_check && self.timing(cond) <= Timing::Counted {
                // The batch then needs the check to pass also where the data would skip it.
                self.tests.push(cond);
            } else {
                // Unsafe code may rely on any `break` to keep the next iteration in bounds.
                if !is_check
                    || self.involves_counters(kernel, cond)
                    || guard.is_some_and(|it| self.mixes_counters(kernel, it))
                {
                    self.speculative = position;
                }
                if !self.can_check_early(leave) || self.timing(taken) == Timing::Sequential {
                    self.has_late_exit = true;
                    continue;
                }
                self.checks.push(leave.branch);
            }
            hoisted.push(leave);
        }
        hoisted
    }

    /// Whether a test of data involves a counter too. It could then be what keeps the next iteration's loads in bounds,
    /// and those now come before it.
    fn involves_counters(&self, kernel: &Kernel, value: Value) -> bool {
        let is_from_inner_loop = |value| {
            let is_opaque = |step: &Step| matches!(step.action, Action::Opaque(it) if it == value);
            kernel.def(value) != Def::Effect && self.steps.iter().any(is_opaque)
        };
        self.inputs([value], false).into_iter().any(|it| self.timing(it) == Timing::Counted || is_from_inner_loop(it))
    }

    /// Whether one of the comparisons in a guard involves both data and a counter.
    fn mixes_counters(&self, kernel: &Kernel, guard: Value) -> bool {
        let is_logic = |value| {
            matches!(self.ops.get(&value), Some(Op::Unary(Unary::Not, _) | Op::Binary(Binary::And | Binary::Or, ..)))
        };
        let parts = backward_slice([guard], |value, pending| {
            if is_logic(value) {
                self.ops[&value].for_each_operand(|operand| pending.push_back(operand));
            }
        });
        parts
            .into_iter()
            .any(|it| !is_logic(it) && self.timing(it) > Timing::Counted && self.involves_counters(kernel, it))
    }

    /// Lists `roots` and what this iteration and those before compute them from. With `through_loads`, that includes
    /// what a load or a division needs in order to run.
    fn inputs(&self, roots: impl IntoIterator<Item = Value>, through_loads: bool) -> Vec<Value> {
        let mut needs =
            FxHashMap::<_, Vec<_>>::from_iter(self.carried.iter().map(|&(param, next)| (param, vec![next])));
        for step in self.steps.iter().filter(|_| through_loads) {
            match step.action {
                Action::Load { result, address, .. } => {
                    needs.entry(result).or_default().extend(step.guard.into_iter().chain([address]))
                }
                Action::Compute { value, op: Op::Binary(Binary::Div | Binary::Rem, ..) } => {
                    needs
                        .entry(value)
                        .or_default()
                        .extend(step.guard.filter(|&it| self.timing(it) <= self.timing(value)));
                }
                _ => {}
            }
        }
        backward_slice(roots, |value, pending| {
            pending.extend(needs.get(&value).into_iter().flatten());
            if let Some(op) = self.ops.get(&value) {
                op.for_each_operand(|operand| pending.push_back(operand));
            }
        })
    }

    /// Divides the loop's body into what is early and what remains. The loads among `late` remain, unless something
    /// early needs them, and the `wanted` values are early although nothing does.
    fn divide(&mut self, kernel: &mut Kernel, late: Vec<Step>, wanted: &[Value]) {
        let loaded = |step: &Step| if let Action::Load { result, .. } = step.action { Some(result) } else { None };
        let anchored = late.iter().filter_map(|step| Some((*step, self.anchored(kernel, step)?.0)));
        let (anchored, late): (Vec<_>, Vec<_>) = (anchored.collect(), late.iter().filter_map(loaded).collect());
        let mut roots = [&self.tests[..], &self.updated, wanted].concat();
        roots.extend(self.hoisted.iter().filter(|leave| self.checks.contains(&leave.branch)).map(|leave| leave.taken));
        roots.extend(self.origins.keys().filter(|result| !late.contains(result)));
        roots.extend(anchored.iter().flat_map(|(_, element)| [element.base, element.index]));
        self.early = FxHashSet::from_iter(self.inputs(roots, true));
        for (step, Element { base, index, size, .. }) in anchored {
            if loaded(&step).is_some_and(|result| !self.early.contains(&result)) {
                self.predicated.push((step, kernel.new_op(Op::Offset { base, index, stride: size })));
            }
        }
        let counters = self.carried.iter().map(|&(param, _)| param).filter(|param| self.early.contains(param));
        self.counting = FxHashSet::from_iter(self.inputs(counters, false));
        self.remainder = self.without_early();
    }

    fn without_early(&self) -> Body {
        let mut remainder = self.body.clone();
        remainder.walk_mut(&mut |body| {
            let mut pending = std::mem::take(&mut body.stmts).into_iter();
            while let Some(mut stmt) = pending.next() {
                if let StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(own) } = &mut stmt.kind {
                    let is_own = |step: &Step| matches!(step.action, Action::Load { result, .. } if result == *own);
                    *address =
                        self.predicated.iter().find(|(step, _)| is_own(step)).map_or(*address, |&(_, early)| early);
                }
                let leave = self.hoisted.iter().find(|leave| leave.branch == stmt.id);
                match stmt.kind {
                    StmtKind::Let(value) | StmtKind::Effect { result: Some(value), .. }
                        if self.early.contains(&value) => {}
                    StmtKind::If { body: arm, .. } if leave.is_some_and(|leave| leave.arm_stays) => {
                        (pending, body.exit) = (arm.stmts.into_iter(), arm.exit);
                    }
                    _ if leave.is_some() => {}
                    _ => body.stmts.push(stmt),
                }
            }
        });
        remainder
    }
}

/// Copies a loop. If it is over an inclusive range, the copy has no flag to set and test, and instead rules out the one
/// limit that needs the flag.
fn without_flag(kernel: &mut Kernel, inner: &Loop) -> Loop {
    let mut copy = inner.clone();
    let Some(InclusiveRange { flag, tests: [flag_test, _], limit, beyond, .. }) = InclusiveRange::of(kernel, inner)
    else {
        return copy;
    };
    let edge = if beyond == Compare::Gt { Const::max_of(kernel.ty(limit)) } else { Const::min_of(kernel.ty(limit)) };
    let (edge, unset) = (kernel.constant(edge), kernel.constant(Const::bool(false)));
    let mut code = Emitter::new(kernel, inner.at);
    let can_wrap = code.op(Op::Compare(Compare::Eq, limit, edge));
    code.leave_if_any(vec![can_wrap], Exit::Unreachable);
    copy.body.stmts.splice(flag_test..=flag_test, code.stmts);
    copy.body.walk_mut(&mut |body| match &mut body.exit {
        Exit::Jump { label, args } if *label == inner.label => args[flag] = unset,
        _ => {}
    });
    copy
}

/// Whether an operation is undefined for some operands, so that it must stay behind its guard and its checks.
pub(super) fn can_fail(kernel: &Kernel, op: Op) -> bool {
    let Op::Binary(Binary::Div | Binary::Rem, _, divisor) = op else { return false };
    kernel.ty(divisor).is_int() && kernel.as_const(divisor).is_none_or(|divisor| divisor.to_i128() <= 0)
}
