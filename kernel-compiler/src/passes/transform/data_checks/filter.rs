//! Puts one cheap test before each run of checks, and makes the checks themselves only if that fails.
//!
//! The test shares comparisons, and converts floats to 32 bits in place of 64. It also fails if such a conversion is
//! large. The checks then have the last word: a sum with a huge term may wrap back into its buffer, and the thread goes
//! on from there. The tests by which a tuned variant leaves its fast path count as checks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::shared_test::SharedTest;
use crate::{
    analysis::dependence::backward_slice,
    ir::*,
    passes::transform::{
        cleanup::{clean_up, remove_dead_code},
        edit::Emitter,
        prove::fault::{Fault, planted},
        recompute::{Dependents, Recomputer, can_fail, converted_float, half},
    },
};

/// The fewest checks in a loop that share a branch although each needs its own comparison. One that leaves a loop costs
/// a branch and a `BREAK`, and the comparisons of a shared test are joined for free.
const MIN_SHARING_A_BRANCH: usize = 3;

/// Gives the kernel with its checks filtered, unless none gains by that.
pub(in crate::passes) fn run(kernel: &Kernel) -> Option<Kernel> {
    let mut conversions = kernel.body.can_panic().then(|| candidates(kernel))?;
    loop {
        let mut filtered = kernel.clone();
        let dependents = Dependents::of(kernel, |value| conversions.contains(&value));
        let mut filter =
            Filter { conversions: &conversions, dependents: &dependents, in_loop: false, has_changed: false };
        let mut body = std::mem::take(&mut filtered.body);
        filter.body(&mut filtered, &mut body, Recomputer::new(&dependents));
        if !filter.has_changed {
            return None;
        }
        filtered.body = body;
        // A clean-up would first merge the slow paths' copies with the originals.
        remove_dead_code(&mut filtered);
        // Nothing is gained by narrowing a conversion that other code needs whole.
        let (used, count) = (filtered.used_values(), conversions.len());
        conversions.retain(|&conversion| !used.contains_idx(conversion));
        if conversions.len() == count {
            clean_up(&mut filtered);
            return Some(filtered);
        }
    }
}

/// Finds the 64-bit conversions of floats that one run of checks tests, in their own loop. Any other is computed once
/// for several checks, and costs them less than their filters would.
fn candidates(kernel: &Kernel) -> FxHashSet<Value> {
    let dependents = Dependents::of(kernel, |value| converted_float(kernel, value).is_some());
    let (mut loops, mut runs) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
    let mut pending = vec![(&kernel.body, None)];
    while let Some((body, innermost)) = pending.pop() {
        let mut rest = &body.stmts[..];
        while !rest.is_empty() {
            let length = run_length(kernel, rest);
            for tested in slice(kernel, &dependents, &rest[..length]) {
                runs.entry(tested).or_default().push(innermost);
            }
            rest = &rest[length.max(1)..];
        }
        for stmt in &body.stmts {
            if let StmtKind::Let(value) = stmt.kind
                && converted_float(kernel, value).is_some()
            {
                loops.insert(value, innermost);
            }
            pending.extend(stmt.body().map(|body| (body, innermost)));
        }
        if let Exit::Loop(inner) = &body.exit {
            pending.push((&inner.body, Some(inner.label)));
        }
    }
    loops
        .into_iter()
        .filter(|(value, own)| runs.get(value).is_some_and(|runs| runs == &[*own]))
        .map(|it| it.0)
        .collect()
}

/// Counts the statements of the run of checks that `stmts` start with. Between its checks it has only computations.
fn run_length(kernel: &Kernel, stmts: &[Stmt]) -> usize {
    let Some(StmtKind::If { body: first, .. }) = stmts.first().map(|stmt| &stmt.kind) else { return 0 };
    let only_panics = |arm: &Body| {
        matches!(arm.exit, Exit::Panic { .. }) && arm.stmts.iter().all(|stmt| matches!(stmt.kind, StmtKind::Let(_)))
    };
    let only_jumps = |arm: &Body| arm.stmts.is_empty() && matches!(arm.exit, Exit::Jump { .. });
    let is_alike = |arm: &Body| if only_panics(first) { only_panics(arm) } else { only_jumps(arm) && arm == first };
    let belongs = |stmt: &&Stmt| match &stmt.kind {
        &StmtKind::Let(value) => !can_fail(kernel, kernel.op_of(value)),
        StmtKind::If { body, .. } => is_alike(body),
        StmtKind::Effect { .. } | StmtKind::Block { .. } => false,
    };
    let length = stmts.iter().take_while(belongs).count();
    stmts[..length].iter().rposition(|stmt| stmt.body().is_some()).map_or(0, |last| last + 1)
}

fn conditions(run: &[Stmt]) -> Vec<Value> {
    run.iter().filter_map(|stmt| if let StmtKind::If { cond, .. } = stmt.kind { Some(cond) } else { None }).collect()
}

fn computed(run: &[Stmt]) -> Vec<Value> {
    run.iter().filter_map(|stmt| if let StmtKind::Let(value) = stmt.kind { Some(value) } else { None }).collect()
}

/// Lists the dependents that a run's conditions are computed from.
fn slice(kernel: &Kernel, dependents: &Dependents, run: &[Stmt]) -> Vec<Value> {
    let mut slice = backward_slice(conditions(run), |value, pending| {
        if dependents.contains(value) {
            kernel.op_of(value).for_each_operand(|operand| pending.push_back(operand));
        }
    });
    slice.retain(|&value| dependents.contains(value));
    slice
}

struct Filter<'a> {
    /// The conversions that are made in 32 bits.
    conversions: &'a FxHashSet<Value>,
    dependents: &'a Dependents,
    in_loop: bool,
    has_changed: bool,
}

impl Filter<'_> {
    fn body(&mut self, kernel: &mut Kernel, body: &mut Body, mut values: Recomputer<'_>) {
        let at = kernel.at;
        let (mut pending, mut code) = (std::mem::take(&mut body.stmts).into_iter(), Emitter::new(kernel, at));
        while let Some(first) = pending.as_slice().first() {
            code.at = first.at;
            let length = run_length(code.kernel, pending.as_slice());
            let is_filtered = length > 0 && self.filter(&mut code, &pending.as_slice()[..length], &mut values);
            for mut stmt in pending.by_ref().take(length.max(1)) {
                code.at = stmt.at;
                match &mut stmt.kind {
                    StmtKind::If { .. } if is_filtered => continue,
                    StmtKind::If { body, .. } => self.body(code.kernel, body, values.for_arm(body)),
                    StmtKind::Block { body, .. } => self.body(code.kernel, body, values.clone()),
                    StmtKind::Let(_) | StmtKind::Effect { .. } => {}
                }
                values.push(&mut code, stmt);
            }
        }
        values.exit(&mut code, &mut body.exit);
        body.stmts = code.stmts;
        if let Exit::Loop(inner) = &mut body.exit {
            let outside = std::mem::replace(&mut self.in_loop, true);
            self.body(kernel, &mut inner.body, values);
            self.in_loop = outside;
        }
    }

    /// Appends what stands for a run's checks, if that gains anything, and tells whether it did.
    fn filter(&mut self, code: &mut Emitter<'_>, run: &[Stmt], values: &mut Recomputer<'_>) -> bool {
        let (test, mut wide) =
            (SharedTest::of(code.kernel, &conditions(run), &computed(run)), slice(code.kernel, self.dependents, run));
        // LLVM itself joins the tests that jump to one place.
        let panics = run.iter().filter_map(Stmt::body).filter(|arm| arm.can_panic()).count();
        let saves_branches = self.in_loop && panics >= MIN_SHARING_A_BRANCH;
        if wide.is_empty() && !saves_branches && !test.gains(code.kernel) {
            return false;
        }
        self.has_changed = true;
        wide.retain(|&value| half(code.kernel.ty(value)).is_some());
        let (mut fast, mut slow) = (values.speculative(), values.apart());
        let excess = self.narrow_conversions(code, run, &wide, &mut fast);
        let fails = test.write(code, excess, |code, value| fast.value(code, value));
        let mut checks = copy_checks(Emitter::new(code.kernel, code.at), run, &mut slow);
        if excess.is_none() {
            // The test is exact, so the last check fails if no other has.
            let Some(Stmt { kind: StmtKind::If { body: last, .. }, .. }) = checks.pop() else {
                unreachable!("a run ends in a check")
            };
            checks.extend(last.stmts);
            code.push(StmtKind::If { cond: fails, body: Body { stmts: checks, exit: last.exit } });
            return true;
        }

        let label = code.kernel.new_label();
        let pass_on = |code: &mut Emitter<'_>, values: &mut Recomputer<'_>| {
            let low_half = |&value: &Value| {
                let whole = values.value(code, value);
                code.op(Op::Convert(Scalar::U32, whole))
            };
            Exit::Jump { label, args: wide.iter().map(low_half).collect() }
        };
        let passes = pass_on(code, &mut fast);
        let mut arm = Emitter { stmts: checks, ..Emitter::new(code.kernel, code.at) };
        let exit = pass_on(&mut arm, &mut slow);
        let arm = StmtKind::If { cond: fails, body: Body { stmts: arm.stmts, exit } };
        let stmts = vec![code.kernel.new_stmt(arm, code.at)];
        code.push(StmtKind::Block { label, body: Body { stmts, exit: passes } });
        for &value in &wide {
            values.replace_low_half(value, code.kernel.add_label_param(label, Scalar::U32));
        }
        true
    }

    /// Runs a run's computations with 32-bit conversions in place of those among `wide`. It gives a `u32` that is not
    /// zero if one of them may have saturated, if there are any.
    fn narrow_conversions(
        &self,
        code: &mut Emitter<'_>,
        run: &[Stmt],
        wide: &[Value],
        fast: &mut Recomputer<'_>,
    ) -> Option<Value> {
        let own = computed(run);
        let is_narrowed = |value: &Value| self.conversions.contains(value) && wide.contains(value);
        let earlier = wide.iter().copied().filter(|value| is_narrowed(value) && !own.contains(value));
        let mut sizes = Vec::new();
        for value in earlier.chain(own.iter().copied()) {
            let Some(float) = converted_float(code.kernel, value).filter(|_| is_narrowed(&value)) else {
                fast.copy(code, value);
                continue;
            };
            let (ty, float) = (code.kernel.ty(value), fast.value(code, float));
            let narrow = code.op(Op::Convert(half(ty).expect("it is a 64-bit integer"), float));
            fast.replace(value, code.op(Op::Convert(ty, narrow)));
            // Either end of the type then has its top bit set.
            let (size, bias) = (code.op(Op::Convert(Scalar::U32, narrow)), u32::from(ty.is_signed()) << 30);
            sizes.push(code.with_number(Binary::Add(Overflow::Wraps), size, bias));
        }
        let size = code.reduce(Binary::Or, sizes)?;
        let top_bit = code.kernel.constant(Const::u32(31));
        let excess = code.op(Op::Binary(Binary::Shr, size, top_bit));
        Some(if planted(Fault::NeverSaturates) { code.with_number(Binary::And, excess, 0) } else { excess })
    }
}

/// Copies a run of checks.
fn copy_checks(mut code: Emitter<'_>, run: &[Stmt], values: &mut Recomputer<'_>) -> Vec<Stmt> {
    for stmt in run {
        code.at = stmt.at;
        match &stmt.kind {
            &StmtKind::Let(value) => values.copy(&mut code, value),
            StmtKind::If { cond, body } => {
                let cond = values.value(&mut code, *cond);
                let (mut inside, mut exit) = (values.clone(), body.exit.clone());
                let stmts = copy_checks(Emitter::new(code.kernel, stmt.at), &body.stmts, &mut inside);
                let mut arm = Emitter { stmts, ..Emitter::new(code.kernel, stmt.at) };
                inside.exit(&mut arm, &mut exit);
                let body = Body { stmts: arm.stmts, exit };
                code.push(StmtKind::If { cond, body });
            }
            StmtKind::Effect { .. } | StmtKind::Block { .. } => unreachable!("a run only computes and checks"),
        }
    }
    code.stmts
}
