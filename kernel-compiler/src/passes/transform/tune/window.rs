//! Sliding windows: in a convolution's loop, each of several adjacent threads loads what its neighbour loaded one
//! iteration before.
//!
//! A new loop keeps those elements in registers, and loads one aligned vector for each group of iterations. The first
//! and the last group skip the iterations that the loop does not have, so any radius will do. The old loop remains for
//! a thread whose vectors would reach outside their buffer.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    branch_prediction::MOST_ADJACENT,
    copy::{Cloner, Emitter, clone_label},
    early_loads::span_in_bytes,
    fault::{Fault, planted},
    movement::WIDEST_ACCESS,
    prologue::may_be_undefined,
    require::Requirement,
};
use crate::{
    analysis::{
        dependence::{Dependence, Through},
        loops::{LoopControl, Step},
        polynomial::{Polynomial, Symbol},
        provenance::{Origin, Provenance},
        scalar_evolution::ScalarEvolution,
    },
    ir::{Binary::*, Compare::*, Overflow::Wraps, *},
    passes::transform::edit::wrapping,
};

/// The most statements in the copies of a loop's body. Over half are addresses, which die with their loads.
const BUDGET: usize = 2000;
/// The most iterations of a loop that slides. With a buffer of at most 2^31 elements, all sums then fit 32 bits.
const MOST_TRIPS: u32 = 1 << 30;

/// Makes the windows slide in a kernel in which `width` adjacent threads are merged, and gives what that requires.
pub(super) fn run(kernel: &mut Kernel, width: u32) -> Vec<Requirement> {
    if !kernel.body.has_loop() {
        return Vec::new();
    }
    let finder =
        Finder { kernel, evolution: ScalarEvolution::modular(kernel, &[]), provenance: Provenance::of(kernel) };
    let plans = kernel.body.loops().into_iter().filter_map(|inner| Some((inner.label, finder.plan(inner, width)?)));
    let (plans, mut requirements) = (FxHashMap::from_iter(plans), Vec::new());
    let mut root = std::mem::take(&mut kernel.body);
    root.walk_mut(&mut |body| {
        if let Exit::Loop(inner) = &mut body.exit
            && let Some(plan) = plans.get(&inner.label)
        {
            let (label, sliding) = plan.write(kernel, inner);
            (inner.init, inner.unroll) = (kernel.labels[label].params.clone(), Unroll::By(1));
            body.stmts.push(kernel.new_stmt(StmtKind::Block { label, body: sliding }, inner.at));
            for &Window { buffer, .. } in &plan.windows {
                requirements.push(Requirement::Extent(buffer, plan.size << 31));
                requirements.push(Requirement::Multiple(buffer, plan.size * u64::from(plan.lanes)));
            }
        }
    });
    kernel.body = root;
    requirements
}

/// Loads of neighbouring elements of a read-only buffer, which all move by one element in each iteration.
struct Window {
    buffer: ParamId,
    ty: Scalar,
    /// Whether the loads move towards the buffer's start.
    descends: bool,
    /// The address of the hindmost load.
    anchor: Value,
    /// Each load's result, and the number of elements by which it is ahead of the anchor.
    loads: Vec<(Value, u32)>,
}

struct Plan {
    windows: Vec<Window>,
    /// The size of an element of every window, in bytes.
    size: u64,
    /// The number of elements in a vector, and of iterations in a group.
    lanes: u32,
    /// The position of the loop's counter among its parameters.
    counter: usize,
    end: Value,
    /// The statements of the loop's body, without the branch that leaves it at `end` and without the windows' loads.
    work: Vec<Stmt>,
}

struct Finder<'a> {
    kernel: &'a Kernel,
    evolution: ScalarEvolution<'a>,
    provenance: Provenance,
}

impl Finder<'_> {
    fn plan(&self, inner: &Loop, width: u32) -> Option<Plan> {
        let (kernel, body, control) = (self.kernel, &inner.body, LoopControl::of(inner));
        let test = body.stmts.iter().position(|stmt| !matches!(stmt.kind, StmtKind::Let(_)))?;
        let StmtKind::If { cond, .. } = body.stmts[test].kind else { return None };
        let Def::Op(Op::Compare(Ge, counter, end)) = kernel.def(cond) else { return None };
        let counts_up =
            matches!(control.counter(kernel, counter)?.step, Step::Constant(1)) && kernel.ty(counter).is_int();
        let repeats_at_end = control.back_edges.len() == 1 && body.exit.target() == Some(inner.label);
        if !counts_up || !repeats_at_end || body.has_loop() || inner.unroll != Unroll::Auto {
            return None;
        }

        let (late, params) = (late_values(kernel, body), &kernel.labels[inner.label].params);
        let mut stmts = Vec::new();
        body.for_each_stmt(&mut |stmt| stmts.push(stmt));
        let mut changes = Dependence::within(kernel, stmts.iter().copied(), Through::AllEffects);
        params.iter().chain(&late).for_each(|&value| _ = changes.mark(value, true));
        let mut groups = BTreeMap::<Polynomial, Vec<(i128, Value, Value)>>::new();
        for stmt in stmts {
            if let StmtKind::Effect { effect: Effect::Load { address, .. }, result: Some(value) } = stmt.kind
                && !late.contains(&address)
            {
                let polynomial = self.evolution.polynomial(address);
                groups.entry(polynomial.without_constant()).or_default().push((polynomial.constant(), address, value));
            }
        }
        groups.retain(|it, _| !it.symbols().any(|symbol| matches!(symbol, Symbol::Value(it) if changes.get(it))));
        let mut windows =
            Vec::from_iter(groups.iter().filter_map(|(it, loads)| self.window(inner.label, it, loads, width)));
        let size = windows.first()?.ty.size();
        windows.retain(|it| it.ty.size() == size);
        let lanes = ((WIDEST_ACCESS / size) as u32).min(MOST_ADJACENT).min(width);
        let counter = params.iter().position(|&it| it == counter)?;
        if changes.get(end) || lanes == 1 || 2 * lanes as usize * body.size() > BUDGET {
            return None;
        }
        let is_kept = |value| windows.iter().flat_map(|it| &it.loads).any(|load| load.0 == value);
        let mut work = body.clone();
        work.stmts.remove(test);
        work.walk_mut(&mut |body| {
            body.stmts.retain(|stmt| !matches!(stmt.kind, StmtKind::Effect { result: Some(it), .. } if is_kept(it)))
        });
        Some(Plan { windows, size, lanes, counter, end, work: work.stmts })
    }

    /// Makes a window of loads whose addresses are `polynomial` plus an offset, if they slide.
    fn window(
        &self,
        label: Label,
        polynomial: &Polynomial,
        loads: &[(i128, Value, Value)],
        width: u32,
    ) -> Option<Window> {
        let (kernel, &(_, first, value)) = (self.kernel, loads.first()?);
        let origin @ Origin::Buffer(buffer) = self.provenance.origins(first).single()? else { return None };
        let (ty, size) = (kernel.ty(value), i128::from(kernel.ty(value).size()));
        let moving = Vec::from_iter(polynomial.terms().filter(|term| term.0.contains(&Symbol::Trips(label))));
        let [([_], step)] = moving[..] else { return None };
        let &(start, anchor, _) = loads.iter().min_by_key(|load| load.0 * step.signum())?;
        let ahead = |&(offset, address, value): &(i128, Value, Value)| {
            let is_alike = kernel.ty(value) == ty && self.evolution.stride_factor(address) >= ty.size();
            let elements = u32::try_from((offset - start) / step).ok().filter(|&it| it < 2 * width)?;
            (is_alike && (offset - start) % size == 0).then_some((value, elements))
        };
        let loads: Vec<_> = loads.iter().map(ahead).collect::<Option<_>>()?;
        let is_whole = (0..width).all(|it| loads.iter().any(|load| load.1 == it));
        let is_indexed = element_steps(kernel, anchor, ty.size()).is_some_and(|it| it.0 == buffer);
        (step.abs() == size && is_whole && is_indexed && origin.is_read_only(kernel) && ty != Scalar::Ptr)
            .then_some(Window { buffer, ty, descends: step < 0, anchor, loads })
    }
}

/// Lists the values in a loop's body that cannot be computed for its first iteration before it starts.
fn late_values(kernel: &Kernel, body: &Body) -> FxHashSet<Value> {
    let mut late = FxHashSet::default();
    body.for_each_stmt(&mut |stmt| match stmt.kind {
        StmtKind::Let(value) => {
            let mut is_late = may_be_undefined(kernel, kernel.op_of(value));
            kernel.for_each_operand(stmt, |operand| is_late |= late.contains(&operand));
            late.extend(is_late.then_some(value));
        }
        StmtKind::Effect { result, .. } => late.extend(result),
        StmtKind::Block { label, .. } => late.extend(&kernel.labels[label].params),
        StmtKind::If { .. } => {}
    });
    late
}

/// Takes an address apart into a buffer and offsets from it, each an index and a stride in bytes, if every one is a whole
/// number of elements.
fn element_steps(kernel: &Kernel, mut address: Value, size: u64) -> Option<(ParamId, Vec<(Value, u64)>)> {
    let mut steps = Vec::new();
    while let Def::Op(Op::Offset { base, index, stride }) = kernel.def(address) {
        kernel.constant_bytes(index, stride).map_or(stride, i64::unsigned_abs).is_multiple_of(size).then_some(())?;
        steps.push((index, stride));
        address = base;
    }
    if let Def::Param(buffer) = kernel.def(address) { Some((buffer, steps)) } else { None }
}

/// The values with which the sliding loop starts, all `u32`s.
struct Start {
    trips: Value,
    /// The number of iterations that the first group skips.
    phase: Value,
    /// The index of each window's first vector, in elements.
    vectors: Vec<Value>,
}

impl Plan {
    /// Builds a block that runs the whole loop or none of it. It gives the block's label, which receives where the old
    /// loop is to start, and its body.
    fn write(&self, kernel: &mut Kernel, inner: &Loop) -> (Label, Body) {
        let (rest, label) = (clone_label(kernel, inner.label), kernel.new_label());
        let mut code = Emitter::new(kernel, inner.at);
        let (Start { trips, phase, vectors }, end) = self.start(&mut code, inner, rest);
        let zero = code.kernel.constant(Const::u32(0));
        let mut init = [&inner.init[..], &[code.op(Op::Binary(Sub(Wraps), zero, phase))]].concat();
        for (window, &vector) in self.windows.iter().zip(&vectors) {
            for number in 0..self.kept(window) {
                let distance = code.kernel.constant(Const::u32(number * self.lanes));
                init.extend(self.load(&mut code, window, vector, distance));
            }
        }
        let before = std::mem::take(&mut code.stmts);

        let params = Vec::from_iter(init.iter().map(|&it| code.kernel.add_label_param(label, code.kernel.ty(it))));
        let (state, &[first, ref kept @ ..]) = params.split_at(inner.init.len()) else {
            unreachable!("they were added")
        };
        let (mut kept, mut registers, travelled) =
            (kept.iter().copied(), Vec::new(), code.op(Op::Binary(Add(Wraps), first, phase)));
        for (window, &vector) in self.windows.iter().zip(&vectors) {
            let count = self.kept(window) * self.lanes;
            let distance = code.with_number(Add(Wraps), travelled, count);
            let loaded = self.load(&mut code, window, vector, distance);
            registers.push(Vec::from_iter(kept.by_ref().take(count as usize).chain(loaded)));
        }
        let mut state = self.group(&mut code, inner, state, [first, trips], &registers);
        let next = code.with_number(Add(Wraps), first, self.lanes);
        let is_done = code.op(Op::Compare(Ge, next, trips));
        state[self.counter] = end;
        code.leave_if_any(vec![is_done], Exit::Jump { label: rest, args: state.clone() });
        let args =
            state.into_iter().chain([next]).chain(registers.iter().flat_map(|it| &it[self.lanes as usize..]).copied());
        let body = Body { stmts: code.stmts, exit: Exit::Jump { label, args: args.collect() } };
        (
            rest,
            Body {
                stmts: before,
                exit: Exit::Loop(Box::new(Loop { label, init, unroll: Unroll::By(1), body, at: inner.at })),
            },
        )
    }

    /// The number of a window's vectors that one group of iterations leaves to the next.
    fn kept(&self, window: &Window) -> u32 {
        window.loads.iter().map(|load| load.1).max().unwrap_or(0).div_ceil(self.lanes)
    }

    /// Finds where the windows start, and the loop's end. It hands over to the old loop at `rest` unless they all have
    /// the same phase and all their vectors lie in their buffers.
    fn start(&self, code: &mut Emitter<'_>, inner: &Loop, rest: Label) -> (Start, Value) {
        let (mut first, late) = (Cloner::default(), late_values(code.kernel, &inner.body));
        first.values.extend(code.kernel.labels[inner.label].params.iter().copied().zip(inner.init.iter().copied()));
        inner.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Let(value) = stmt.kind
                && !late.contains(&value)
            {
                let copy = first.define(code.kernel, value, wrapping(code.kernel.op_of(value)));
                code.push(StmtKind::Let(copy));
            }
        });
        let (start, end, last_lane) = (inner.init[self.counter], first.of(self.end), self.lanes - 1);
        let trips = code.op(Op::Binary(Sub(Wraps), end, start));
        let trips = code.op(Op::Convert(code.kernel.ty(end).to_unsigned(), trips));
        let most = code.kernel.constant(Const::new(code.kernel.ty(trips), MOST_TRIPS.into()));
        let mut doubts = vec![code.op(Op::Compare(Ge, start, end)), code.op(Op::Compare(Gt, trips, most))];
        let trips = code.op(Op::Convert(Scalar::U32, trips));

        let (mut common, mut vectors) = (None, Vec::new());
        for window in &self.windows {
            let anchor = self.element_index(code, window.anchor, &first);
            let (lane, vector) = (code.with_number(And, anchor, last_lane), code.with_number(And, anchor, !last_lane));
            let own = if window.descends { code.with_number(Xor, lane, last_lane) } else { lane };
            let phase = *common.get_or_insert(own);
            doubts.extend((!planted(Fault::AnyPhase)).then(|| code.op(Op::Compare(Ne, own, phase))));

            let slots = code.op(Op::Binary(Add(Wraps), phase, trips));
            let slots = code.with_number(Add(Wraps), slots, self.kept(window) * self.lanes + last_lane);
            let loaded = code.with_number(And, slots, !last_lane);
            let bytes = span_in_bytes(code.kernel, window.buffer, |kernel, op| {
                let value = kernel.new_op(op);
                code.stmts.push(kernel.new_stmt(StmtKind::Let(value), inner.at));
                value
            });
            let len = code.with_number(Div, bytes, self.size as u32);
            let len = code.op(Op::Convert(Scalar::U32, len));
            let top = if window.descends {
                code.with_number(Add(Wraps), vector, self.lanes)
            } else {
                code.op(Op::Binary(Add(Wraps), vector, loaded))
            };
            doubts.push(code.op(Op::Compare(Ge, vector, len)));
            doubts.extend((!planted(Fault::WindowPastEnd)).then(|| code.op(Op::Compare(Gt, top, len))));
            doubts.extend(window.descends.then(|| code.op(Op::Compare(Gt, loaded, top))));
            vectors.push(vector);
        }
        code.leave_if_any(doubts, Exit::Jump { label: rest, args: inner.init.clone() });
        (Start { trips, phase: common.expect("a plan has a window"), vectors }, end)
    }

    /// Computes the low 32 bits of an address's index in its buffer. `copy` says in which iteration.
    fn element_index(&self, code: &mut Emitter<'_>, address: Value, copy: &Cloner) -> Value {
        let (_, steps) = element_steps(code.kernel, address, self.size).expect("the plan has checked it");
        let mut sum = code.kernel.constant(Const::u32(0));
        for (index, stride) in steps {
            let elements = match code.kernel.constant_bytes(index, stride) {
                Some(bytes) => code.kernel.constant(Const::u32((bytes / self.size as i64) as u32)),
                None => {
                    let index = code.op(Op::Convert(Scalar::U32, copy.of(index)));
                    code.with_number(Mul(Wraps), index, (stride / self.size) as u32)
                }
            };
            sum = code.op(Op::Binary(Add(Wraps), sum, elements));
        }
        sum
    }

    /// Loads the vector that is `distance` elements ahead of the window's `first`, and gives its elements, hindmost first.
    fn load(&self, code: &mut Emitter<'_>, window: &Window, first: Value, distance: Value) -> Vec<Value> {
        let index = code.op(Op::Binary(if window.descends { Sub(Wraps) } else { Add(Wraps) }, first, distance));
        let buffer = code.kernel.param(window.buffer);
        let (base, width) =
            (code.op(Op::Offset { base: buffer, index, stride: self.size }), self.size * u64::from(self.lanes));
        let element = |offset: u64| {
            let index = code.kernel.constant(Const::u64(offset));
            let (address, align) =
                (code.op(Op::Offset { base, index, stride: 1 }), 1 << (offset | width).trailing_zeros());
            let value = code.kernel.values.alloc(ValueData { ty: window.ty, def: Def::Effect });
            code.push(StmtKind::Effect { effect: Effect::Load { address, align }, result: Some(value) });
            value
        };
        let mut elements = Vec::from_iter((0..width).step_by(self.size as usize).map(element));
        if window.descends {
            elements.reverse();
        }
        elements
    }

    /// Writes those of the iterations from number `first` that are among the loop's `trips`, and gives the loop's
    /// parameters after them.
    fn group(
        &self,
        code: &mut Emitter<'_>,
        inner: &Loop,
        state: &[Value],
        [first, trips]: [Value; 2],
        registers: &[Vec<Value>],
    ) -> Vec<Value> {
        let (done, at) = (clone_label(code.kernel, inner.label), inner.at);
        let numbers = Vec::from_iter((0..self.lanes).map(|slot| code.with_number(Add(Wraps), first, slot)));
        let exist = Vec::from_iter(numbers.iter().map(|&number| code.op(Op::Compare(Lt, number, trips))));
        let is_whole = code.op(Op::Binary(And, exist[0], exist[exist.len() - 1]));

        let (mut whole, mut args) = (Emitter::new(code.kernel, at), state.to_vec());
        for (slot, &number) in numbers.iter().enumerate() {
            args = self.iteration(&mut whole, inner, args, number, registers.iter().map(|it| &it[slot..]));
        }
        let whole = Body { stmts: whole.stmts, exit: Exit::Jump { label: done, args } };

        let (mut partial, mut args) = (Emitter::new(code.kernel, at), state.to_vec());
        partial.push(StmtKind::If { cond: is_whole, body: whole });
        for (slot, (&number, &exists)) in numbers.iter().zip(&exist).enumerate() {
            let label = clone_label(partial.kernel, inner.label);
            let mut arm = Emitter::new(partial.kernel, at);
            let is_skipped = arm.op(Op::Unary(Unary::Not, exists));
            arm.leave_if_any(vec![is_skipped], Exit::Jump { label, args: args.clone() });
            let after = self.iteration(&mut arm, inner, args, number, registers.iter().map(|it| &it[slot..]));
            let body = Body { stmts: arm.stmts, exit: Exit::Jump { label, args: after } };
            partial.push(StmtKind::Block { label, body });
            args = partial.kernel.labels[label].params.clone();
        }
        let body = Body { stmts: partial.stmts, exit: Exit::Jump { label: done, args } };
        code.push(StmtKind::Block { label: done, body });
        code.kernel.labels[done].params.clone()
    }

    /// Writes one iteration, whose windows are the first of `elements`, and gives the loop's parameters after it.
    fn iteration<'e>(
        &self,
        code: &mut Emitter<'_>,
        inner: &Loop,
        mut state: Vec<Value>,
        number: Value,
        elements: impl Iterator<Item = &'e [Value]>,
    ) -> Vec<Value> {
        let (start, mut copy) = (inner.init[self.counter], Cloner::default());
        let number = code.op(Op::Convert(code.kernel.ty(start), number));
        state[self.counter] = code.op(Op::Binary(Add(Wraps), start, number));
        for (window, elements) in self.windows.iter().zip(elements) {
            copy.values.extend(window.loads.iter().map(|&(value, ahead)| (value, elements[ahead as usize])));
        }
        copy.values.extend(code.kernel.labels[inner.label].params.iter().copied().zip(state));
        code.stmts.extend(self.work.iter().map(|stmt| copy.stmt(code.kernel, stmt)));
        copy.of_all(inner.body.exit.operands())
    }
}
