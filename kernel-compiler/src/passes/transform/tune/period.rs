//! Unrolls a loop with a barrier by the period of its ring buffers, so that `step % 3` is a constant in each copy.
//!
//! The back end never unrolls such a loop, and batching takes it only if it loads from a buffer. The constants are found by running the loop
//! on whatever is known, so a value is replaced only if it was the same in every iteration that its copy runs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    copy::{Cloner, clone_label},
    fault::{Fault, planted},
};
use crate::{
    analysis::loops::trip_count,
    ir::*,
    passes::transform::{cleanup::clean_up, edit::Substitution},
};

/// The most statements that a loop may become. At 16 bytes for an instruction, they fit in a warp scheduler's
/// instruction cache of 12 KB.
const MAX_SIZE: usize = 480;
/// The most copies of a loop's body. Its counter, test and branch are then under half an instruction for each.
const MAX_COPIES: usize = 8;
/// The lengths of the loops that are run to their end. LLVM unrolls a shorter one wholly if that pays, and a longer one
/// would slow the build.
const TRIPS: std::ops::RangeInclusive<u64> = 16..=1024;
/// The iterations of any other loop that are run, to see whether two or four copies would let LLVM fold a parity.
const SAMPLE: u64 = 16;

/// Unrolls the loops that gain by it, and tells whether there was one.
pub(super) fn run(kernel: &mut Kernel) -> bool {
    if !kernel.body.any_effect(Effect::is_barrier) {
        return false;
    }
    let (mut root, mut constants, mut changed) = (std::mem::take(&mut kernel.body), Substitution::default(), false);
    root.walk_mut(&mut |body| {
        if let Exit::Loop(inner) = &mut body.exit
            && let Some(copies) = plan(kernel, inner)
        {
            unroll(kernel, inner, &copies, &mut constants);
            changed = true;
        }
    });
    kernel.body = root;
    if changed {
        constants.apply(kernel);
        clean_up(kernel);
    }
    changed
}

/// The values that are constant in one copy of a loop's body.
type Constants = Vec<(Value, Const)>;

/// Chooses how many copies a loop gets, and finds the constants of each.
fn plan(kernel: &Kernel, source: &Loop) -> Option<Vec<Constants>> {
    let (body, most) = (&source.body, (MAX_SIZE / source.body.size()).min(MAX_COPIES));
    let may_wait = |effect| matches!(effect, Effect::Atomic { .. } | Effect::Fence(_) | Effect::Assembly { .. });
    let is_plain = source.unroll == Unroll::Auto && !body.has_loop() && !body.any_effect(may_wait);
    if most < 2 || !is_plain || !body.any_effect(Effect::is_barrier) {
        return None;
    }
    let trips = trip_count(kernel, source, TRIPS.end() + 1).filter(|trips| trips <= TRIPS.end());
    if trips.is_some_and(|trips| !TRIPS.contains(&trips)) {
        return None;
    }
    let trace = Trace::of(kernel, source, trips.map_or(SAMPLE, |trips| trips + 1));
    let share = |copies: &[Constants]| copies.iter().map(Vec::len).sum::<usize>() as f64 / copies.len() as f64;
    if trace.is_complete || planted(Fault::SampleIsWhole) {
        return (2..=most).map(|count| trace.constants(count)).max_by(|a, b| share(a).total_cmp(&share(b)));
    }
    let count = if most < 4 { 2 } else { 4 };
    (share(&trace.constants(count)) > share(&trace.constants(1))).then(|| vec![Constants::new(); count])
}

/// Replaces a loop's body with copies that follow each other. Each keeps all the ways out.
fn unroll(kernel: &mut Kernel, inner: &mut Loop, copies: &[Constants], constants: &mut Substitution) {
    let original = std::mem::take(&mut inner.body);
    let params = kernel.labels[inner.label].params.clone();
    let mut state = params.clone();
    for (number, known) in copies.iter().enumerate() {
        let next = if number + 1 == copies.len() { inner.label } else { clone_label(kernel, inner.label) };
        let mut copy = Cloner::default();
        copy.labels.insert(inner.label, next);
        copy.values.extend(params.iter().copied().zip(state));
        let body = copy.body(kernel, &original);
        for &(value, constant) in known {
            constants.insert(copy.of(value), kernel.constant(constant));
        }
        state = kernel.labels[next].params.clone();
        if next == inner.label {
            inner.body.stmts.extend(body.stmts);
            inner.body.exit = body.exit;
        } else {
            inner.body.stmts.push(kernel.new_stmt(StmtKind::Block { label: next, body }, inner.at));
        }
    }
    inner.unroll = Unroll::By(1);
}

/// What is known of a loop's values in its first iterations.
struct Trace {
    /// Each iteration that may compute a value, by its number, with the result if that is known.
    results: FxHashMap<Value, Vec<(usize, Option<Const>)>>,
    /// Whether the loop is sure to have ended within these iterations.
    is_complete: bool,
}

impl Trace {
    /// Runs at most `most` iterations of a loop that has none inside it.
    fn of(kernel: &Kernel, source: &Loop, most: u64) -> Self {
        let mut state = Some(Vec::from_iter(source.init.iter().map(|&value| kernel.as_const(value))));
        let mut results = FxHashMap::<_, Vec<_>>::default();
        for number in 0..most as usize {
            let Some(params) = state.take() else { break };
            let values = kernel.labels[source.label].params.iter().copied().zip(params).collect();
            let mut iteration =
                Iteration { kernel, label: source.label, values, reached: FxHashSet::default(), next: None };
            iteration.body(&source.body);
            for (value, result) in iteration.values {
                results.entry(value).or_default().push((number, result));
            }
            state = iteration.next;
        }
        results.retain(|_, results| results.iter().any(|(_, result)| result.is_some()));
        Self { results, is_complete: state.is_none() }
    }

    /// Finds the constants of each of `count` copies that take turns.
    fn constants(&self, count: usize) -> Vec<Constants> {
        let mut copies = vec![Constants::new(); count];
        for (&value, results) in &self.results {
            let mut agreed = vec![None; count];
            for &(number, result) in results {
                let own = agreed[number % count].get_or_insert(result);
                *own = own.filter(|_| *own == result);
            }
            for (copy, constant) in copies.iter_mut().zip(agreed) {
                copy.extend(constant.flatten().map(|constant| (value, constant)));
            }
        }
        copies
    }
}

/// Follows every path that one iteration may take.
struct Iteration<'a> {
    kernel: &'a Kernel,
    label: Label,
    /// The loop's parameters and the operations on those paths, each with its value if that is known.
    values: FxHashMap<Value, Option<Const>>,
    /// The other labels that the paths jump to.
    reached: FxHashSet<Label>,
    /// What all the jumps back to the loop's start agree on, if there is one.
    next: Option<Vec<Option<Const>>>,
}

impl Iteration<'_> {
    fn body(&mut self, body: &Body) {
        for stmt in &body.stmts {
            match &stmt.kind {
                &StmtKind::Let(value) => _ = self.values.insert(value, self.evaluate(self.kernel.op_of(value))),
                StmtKind::Effect { .. } => {}
                StmtKind::If { cond, body } => match self.get(*cond).map(Const::is_true) {
                    Some(true) => return self.body(body),
                    Some(false) => {}
                    None => self.body(body),
                },
                StmtKind::Block { label, body } => {
                    self.body(body);
                    if !self.reached.contains(label) {
                        return;
                    }
                }
            }
        }
        let Exit::Jump { label, args } = &body.exit else { return };
        if *label != self.label {
            self.reached.insert(*label);
            return;
        }
        let args = Vec::from_iter(args.iter().map(|&arg| self.get(arg)));
        let agreed = self.next.get_or_insert_with(|| args.clone());
        agreed.iter_mut().zip(args).filter(|(own, arg)| *own != arg).for_each(|(own, _)| *own = None);
    }

    fn get(&self, value: Value) -> Option<Const> {
        self.values.get(&value).copied().unwrap_or_else(|| self.kernel.as_const(value))
    }

    /// Evaluates an operation on integers and `bool`s, of which every device computes the same result.
    fn evaluate(&self, op: Op) -> Option<Const> {
        let mut is_known = true;
        let op = op.map(|operand| {
            let known = self.get(operand).filter(|it| it.ty().is_int() || it.ty() == Scalar::Bool);
            is_known &= known.is_some();
            known.unwrap_or(Const::bool(false))
        });
        is_known.then(|| op.evaluate())?
    }
}
