//! Which loops to unroll, where LLVM's own thresholds are too low for a GPU and cannot be changed.
//!
//! These are hints. LLVM unrolls only what it can, so a wrong estimate here costs speed and nothing else.

use la_arena::ArenaMap;
use rustc_hash::FxHashSet;

use crate::{
    ir::*,
    passes::provenance::{Origin, Provenance},
};

/// A thread's registers, in bytes. A larger array stays in memory however it is indexed.
const REGISTER_FILE: u64 = 1024;

/// In statements: the most that a loop may grow to for the sake of keeping an array in registers.
const REGISTER_BUDGET: u64 = 8192;

/// In statements: about the most that LLVM unrolls wholly by itself, and what a long loop's body is grown to.
const BODY_BUDGET: u64 = 320;

const MAX_FACTOR: u64 = 8;

/// Loops are followed for this many iterations, and expressions to this depth.
const MAX_TRIPS: u64 = 1024;
const MAX_DEPTH: u32 = 6;

/// What to ask of LLVM for each loop.
pub(super) fn plan(kernel: &Kernel, provenance: &Provenance) -> ArenaMap<Label, Unroll> {
    let mut planner = Planner {
        kernel,
        provenance,
        indexes_array: ArenaMap::new(),
        scanned: FxHashSet::default(),
        plan: ArenaMap::new(),
    };
    planner.body(&kernel.body);
    planner.plan
}

struct Planner<'a> {
    kernel: &'a Kernel,
    provenance: &'a Provenance,
    /// The loops whose counters index an array that could live in registers.
    indexes_array: ArenaMap<Label, ()>,
    /// The buffers that innermost loops of unknown length have read so far.
    scanned: FxHashSet<Origin>,
    plan: ArenaMap<Label, Unroll>,
}

/// A body, once its loops are unrolled.
#[derive(Clone, Copy)]
struct Summary {
    size: u64,
    /// It has no loop, barrier or panic, which would keep its copies from being interleaved.
    is_simple: bool,
}

impl Summary {
    fn include(&mut self, other: Summary) {
        self.size = self.size.saturating_add(other.size);
        self.is_simple &= other.is_simple;
    }
}

impl Planner<'_> {
    fn body(&mut self, body: &Body) -> Summary {
        let mut summary = Summary { size: body.stmts.len() as u64, is_simple: true };
        for stmt in &body.stmts {
            match &stmt.kind {
                &StmtKind::Let(value) => self.note_array_index(value),
                StmtKind::Effect { effect, .. } => summary.is_simple &= !effect.is_convergent(),
                StmtKind::If { body, .. } | StmtKind::Block { body, .. } => summary.include(self.body(body)),
            }
        }
        match &body.exit {
            Exit::Loop(inner) => summary.include(self.repeat(inner)),
            Exit::Panic { .. } => summary.is_simple = false,
            Exit::Jump { .. } | Exit::Return | Exit::Unreachable => {}
        }
        summary
    }

    fn repeat(&mut self, inner: &Loop) -> Summary {
        let once = self.body(&inner.body);
        let rolled = Summary { is_simple: false, ..once };
        let Some(trips) = self.trip_count(inner) else {
            let stays_rolled = once.is_simple && self.stores_what_it_rereads(inner) && inner.unroll == Unroll::Auto;
            self.plan.insert(inner.label, if stays_rolled { Unroll::By(1) } else { inner.unroll });
            return rolled;
        };
        let whole = Summary { size: once.size.saturating_mul(trips), ..once };
        let frees_array = self.indexes_array.contains_idx(inner.label) && whole.size <= REGISTER_BUDGET;
        let factor = (BODY_BUDGET / once.size.max(1)).min(MAX_FACTOR);
        let (unroll, summary) = match inner.unroll {
            Unroll::Auto if frees_array => (Unroll::Full, whole),
            Unroll::Auto if whole.size <= BODY_BUDGET => (Unroll::Auto, whole),
            // LLVM may do better with a short loop, whose copies often simplify.
            Unroll::Auto if once.is_simple && factor > 1 && whole.size > 4 * BODY_BUDGET => {
                (Unroll::By(1 << factor.ilog2()), rolled)
            }
            Unroll::Full => (Unroll::Full, whole),
            Unroll::Auto | Unroll::By(_) => (inner.unroll, rolled),
        };
        self.plan.insert(inner.label, unroll);
        summary
    }

    /// Whether an innermost loop writes to a buffer and reads only buffers that earlier ones have read, as the last pass
    /// over a row does. Unrolled, its stores come in bursts that can push those rows out of the cache.
    fn stores_what_it_rereads(&mut self, inner: &Loop) -> bool {
        let buffer = |address| self.provenance.origins(address).single().filter(|to| matches!(to, Origin::Buffer(_)));
        let (mut read, mut stores) = (Vec::new(), false);
        inner.body.for_each_stmt(&mut |stmt| match stmt.kind {
            StmtKind::Effect { effect: Effect::Load { address, .. }, .. } => read.extend(buffer(address)),
            StmtKind::Effect { effect: Effect::Store { address, .. }, .. } => stores |= buffer(address).is_some(),
            _ => {}
        });
        let rereads = !read.is_empty() && read.iter().all(|buffer| self.scanned.contains(buffer));
        self.scanned.extend(read);
        stores && rereads
    }

    fn note_array_index(&mut self, pointer: Value) {
        let Def::Op(Op::Offset { base, index, .. }) = self.kernel.def(pointer) else { return };
        let is_small = |memory: MemoryId| self.kernel.memories[memory].size <= REGISTER_FILE;
        if self.provenance.origins(base).all(|origin| origin.as_local(self.kernel).is_some_and(is_small)) {
            self.note_counters(index, MAX_DEPTH);
        }
    }

    fn note_counters(&mut self, value: Value, depth: u32) {
        match self.kernel.def(value) {
            Def::Label(label) => _ = self.indexes_array.insert(label, ()),
            Def::Op(op) if depth > 0 => op.for_each_operand(|operand| self.note_counters(operand, depth - 1)),
            Def::Op(_) | Def::Const(_) | Def::Param(_) | Def::Builtin(_) | Def::Base(_) | Def::Effect => {}
        }
    }

    /// Runs the loop on those of its parameters that start constant, until a test of them leaves it.
    fn trip_count(&self, inner: &Loop) -> Option<u64> {
        let mut next = None;
        inner.body.walk(&mut |body| match &body.exit {
            Exit::Jump { label, args } if *label == inner.label => next = Some(args),
            _ => {}
        });
        let (params, next) = (&self.kernel.labels[inner.label].params, next?);
        let starts = params.iter().zip(&inner.init).zip(next);
        let mut counters: Vec<_> = starts
            .filter_map(|((&param, &init), &next)| Some(Counter { param, now: self.kernel.as_const(init)?, next }))
            .collect();
        let leaves = |body: &Body| {
            matches!(body.exit, Exit::Jump { label, .. } if label != inner.label) || body.exit == Exit::Return
        };
        let tests = inner.body.stmts.iter().filter_map(|stmt| match &stmt.kind {
            StmtKind::If { cond, body } if leaves(body) => Some(*cond),
            _ => None,
        });
        let mut tests: Vec<_> = tests.collect();

        for trips in 0..=MAX_TRIPS {
            let mut ends = false;
            tests
                .retain(|&test| self.evaluate(test, &counters, MAX_DEPTH).inspect(|is| ends |= is.is_true()).is_some());
            if ends || tests.is_empty() {
                return ends.then_some(trips);
            }
            let step = |counter: &Counter| {
                Some(Counter { now: self.evaluate(counter.next, &counters, MAX_DEPTH)?, ..*counter })
            };
            counters = counters.iter().filter_map(step).collect();
        }
        Some(MAX_TRIPS)
    }

    fn evaluate(&self, value: Value, counters: &[Counter], depth: u32) -> Option<Const> {
        match self.kernel.def(value) {
            Def::Const(constant) => Some(constant),
            Def::Label(_) => counters.iter().find(|counter| counter.param == value).map(|counter| counter.now),
            Def::Op(op) if depth > 0 => {
                let mut is_known = true;
                let op = op.map(|operand| {
                    let known = is_known.then(|| self.evaluate(operand, counters, depth - 1)).flatten();
                    is_known = known.is_some();
                    known.unwrap_or(Const::bool(false))
                });
                is_known.then(|| op.evaluate())?
            }
            Def::Op(_) | Def::Param(_) | Def::Builtin(_) | Def::Base(_) | Def::Effect => None,
        }
    }
}

/// A loop's parameter whose value is known so far.
#[derive(Clone, Copy)]
struct Counter {
    param: Value,
    now: Const,
    /// What the jump back gives it.
    next: Value,
}
