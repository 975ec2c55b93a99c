//! Unrolls loops whose length only the launch knows, with the loads of several iterations issued together.
//!
//! New loops go before the old one. Each makes the tests of a whole batch at once, and if any would leave the loop or
//! panic, it hands over to the next loop, having done nothing that lasts. So a check on a counter costs one comparison
//! for each batch, and checks on loaded indices cost one branch.
//!
//! [`if_convert`] lists an iteration's steps without its branches, and [`plan`] decides which of them can run early.
//! [`look_ahead`] writes the tests of a batch, [`checks`] its checks on data, and [`write`](mod@write) the rest. This
//! file chooses the batches' sizes.

mod checks;
mod fence;
mod if_convert;
mod interior;
mod keep;
mod longest;
mod look_ahead;
mod plan;
mod preload;
mod stride;
mod write;

use la_arena::ArenaMap;

pub(super) use self::keep::{Reuse, keep_rows};
use self::plan::Plan;
use super::copy::Emitter;
use crate::{
    analysis::{dependence::backward_slice, loops::trip_count, provenance::Provenance, uniformity::Uniformity},
    ir::*,
};

/// A loop with a constant length up to this is for LLVM to unroll wholly.
pub(super) const SHORT: u64 = 32;

/// Each size of batch, with the most statements that an iteration may have. A batch then has about 500 at most, which
/// at 16 bytes for an instruction fit in a warp scheduler's instruction cache of 12 KB.
const DEPTHS: [(u32, usize); 4] = [(16, 32), (8, 48), (4, 120), (2, 240)];

/// The most loads in a batch of over four iterations. Each holds a register, and with more than 32 registers for each
/// thread a multiprocessor is no longer full.
const MAX_LOADS: usize = 16;

/// The most loads in a partial batch of eight. On an H200, a sparse product with 24 took 0.63 of its time in whole batches
/// of four, and a sum over neighbours with 32 took 1.4 times as long.
const MAX_RAGGED_LOADS: usize = 24;

/// The most iterations in a batch whose loads have guards. Each guard holds a predicate register, of which a thread has
/// seven, and the first is free again before the last is needed.
const MAX_GUARDED: u32 = 8;

/// The most statements in an iteration for the last ones to get a batch too. Longer iterations hide much of each other
/// warp's wait.
const MAX_TAIL_SIZE: usize = 64;

/// How many iterations a variant's batches may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    /// As many as the registers allow.
    Deep,
    /// Four at most, which suits loops that turn out to be short.
    Shallow,
}

/// What batching found in a kernel.
#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    pub(super) is_batched: bool,
    /// Whether data gives each thread's loop a length of its own, so that only a measurement can choose the [`Depth`].
    pub(super) is_ragged: bool,
}

/// One piece of the code that goes before a loop, with the number of iterations that it runs at a time.
#[derive(Clone, Copy)]
enum Batch<'a> {
    /// A loop that runs while that many iterations remain.
    Whole(u32),
    /// A loop that runs `batches` of the [`interior`] for as long as they can, and then `count` iterations as they are.
    Bordered { count: u32, interior: &'a Plan, batches: &'a [Batch<'a>] },
    /// A loop that runs that many iterations or fewer, and so reaches the end by itself.
    Partial(u32),
    /// One batch of that many iterations or fewer.
    Tail(u32),
}

/// Batches every loop that gains by it, and adds to `conditions` what the new code needs.
pub(super) fn run(kernel: &mut Kernel, conditions: &mut Conditions, depth: Depth) -> Found {
    if !kernel.body.has_loop() {
        return Found::default();
    }
    let mut batcher = Batcher {
        provenance: Provenance::of(kernel),
        uniformity: Uniformity::of(kernel),
        arguments: kernel.label_arguments(),
        conditions,
        depth,
        found: Found::default(),
    };
    let mut root = std::mem::take(&mut kernel.body);
    batcher.visit(kernel, &mut root);
    kernel.body = root;
    batcher.found
}

/// Counts a body's statements as if its loops of constant length were unrolled.
fn unrolled_size(kernel: &Kernel, body: &Body) -> usize {
    let repeats = |nested: &Loop| trip_count(kernel, nested, SHORT).unwrap_or(1).saturating_sub(1) as usize;
    body.size() + body.loops().into_iter().map(|nested| repeats(nested) * nested.body.size()).sum::<usize>()
}

struct Batcher<'a> {
    provenance: Provenance,
    uniformity: Uniformity,
    arguments: ArenaMap<Value, Vec<Value>>,
    conditions: &'a mut Conditions,
    depth: Depth,
    found: Found,
}

impl Batcher<'_> {
    /// Batches the loops in a body, and tells whether there was one.
    fn visit(&mut self, kernel: &mut Kernel, body: &mut Body) -> bool {
        let nested = body.stmts.iter_mut().filter_map(Stmt::body_mut);
        let changed = nested.fold(false, |changed, body| self.visit(kernel, body) | changed);
        let Exit::Loop(inner) = &mut body.exit else { return changed };
        if self.visit(kernel, &mut inner.body) {
            return true;
        }
        let Some(mut plan) = Plan::of(kernel, &self.provenance, inner) else { return changed };
        let loads = plan.buffer_loads();
        if plan.is_convergent && (loads == 0 || !plan.is_uniform(&self.uniformity)) {
            return changed;
        }
        let size = if plan.is_convergent { unrolled_size(kernel, &inner.body) } else { inner.body.size() };
        let counts = self.counts(kernel, &plan, size);
        let has_exits = plan.tests.len() + plan.checks.len() > 1;
        // The back end unrolls a loop with one exit as well as this pass could, if there is no load to wait for.
        if counts.is_empty() || loads == 0 && !has_exits {
            return changed;
        }
        let widest = self.fitting(kernel, size).next().map_or(1, |count| count.min(MAX_GUARDED));
        let most_trips =
            plan.most_trips(kernel, &self.arguments).filter(|&most| most <= widest.into()).map(|it| it as u32);
        if let Some(0 | 1) = most_trips {
            return changed;
        }
        let is_ragged = loads > 0 && most_trips.is_none() && self.is_ragged(kernel, &plan);
        // A loop that `take(4)` bounds is usually whole, and its accesses can then be joined.
        let whole = most_trips.filter(|&most| most.is_multiple_of(4) && !self.is_ragged(kernel, &plan));
        self.found = Found { is_batched: true, is_ragged: self.found.is_ragged || is_ragged };
        let (interior, interior_batches);
        let mut batches = Vec::from_iter(whole.map(Batch::Whole));
        if let Some(most) = most_trips {
            plan.schedule(kernel);
            batches.push(Batch::Tail(most));
        } else if let Some(count) = self.partial_count(loads, widest).filter(|_| is_ragged) {
            batches.push(Batch::Partial(count));
        } else {
            // Each thread finds the interior for itself.
            let has_room =
                self.depth == Depth::Deep && kernel.merging.is_none() && !plan.is_convergent && counts.contains(&4);
            interior = has_room.then(|| interior::plan(kernel, &self.provenance, inner, &plan)).flatten();
            plan.schedule(kernel);
            if let Some(interior) = &interior {
                self.require(kernel, interior);
                let counts = self.counts(kernel, interior, interior.remainder.size() + interior.early.len());
                interior_batches = Vec::from_iter(counts.into_iter().filter(|&it| it <= MAX_GUARDED).map(Batch::Whole));
                batches.push(Batch::Bordered { count: 4, interior, batches: &interior_batches });
            } else {
                batches.extend(counts.into_iter().map(Batch::Whole));
            }
            batches.extend((loads > 0 && size <= MAX_TAIL_SIZE).then_some(Batch::Tail(3)));
        }
        self.require(kernel, &plan);
        let mut code = Emitter::new(kernel, inner.at);
        (inner.init, inner.unroll) = (plan.write(&mut code, inner.label, &inner.init, &batches), Unroll::By(1));
        body.stmts.extend(code.stmts);
        if let [.., Batch::Whole(4) | Batch::Bordered { count: 4, .. }, Batch::Tail(3)] = batches[..] {
            plan.skip_loop(kernel, inner);
        }
        true
    }

    /// Chooses the size of a ragged loop's partial batches, unless this variant is to have whole ones. `widest` is the
    /// largest that fits.
    ///
    /// A warp runs each loop for as long as any of its lanes is in it. If their lengths are unrelated, some lane is in
    /// every one of a series of loops, so the warp waits for memory in each. That matters most to a small body. A larger
    /// one gains more from whole batches, unless its loops turn out to be very short.
    fn partial_count(&self, loads: usize, widest: u32) -> Option<u32> {
        let is_small = widest == MAX_GUARDED && loads * MAX_GUARDED as usize <= MAX_RAGGED_LOADS;
        match self.depth {
            Depth::Deep => is_small.then_some(MAX_GUARDED),
            Depth::Shallow => (!is_small).then_some(2),
        }
    }

    fn require(&mut self, kernel: &Kernel, plan: &Plan) {
        plan.requirements(kernel).into_iter().for_each(|need| need.add_to(self.conditions, kernel));
    }

    /// Lists the sizes of batch that a loop of `size` statements may have, the largest first.
    fn fitting(&self, kernel: &Kernel, size: usize) -> impl Iterator<Item = u32> {
        // Merged threads already have several loads in flight.
        let least = if kernel.merging.is_some() { 4 } else { 2 };
        let most = if self.depth == Depth::Deep { u32::MAX } else { 4 };
        let fits = move |&(count, largest): &(u32, usize)| size <= largest && (least..=most).contains(&count);
        DEPTHS.into_iter().filter(fits).map(|(count, _)| count)
    }

    /// Lists the sizes of a loop's whole batches, in the order in which they run.
    fn counts(&self, kernel: &Kernel, plan: &Plan, size: usize) -> Vec<u32> {
        let loads = plan.buffer_loads();
        let is_worthwhile = |&count: &u32| {
            let has_registers = loads > 0 && count as usize * loads <= MAX_LOADS && !plan.tests_data();
            count <= 4 || has_registers && (count <= MAX_GUARDED || !plan.has_guarded_load())
        };
        let mut counts: Vec<_> = self.fitting(kernel, size).filter(is_worthwhile).collect();
        if counts.contains(&4) {
            counts.retain(|&count| count >= 4);
        }
        counts
    }

    /// Whether a loop's length depends on a value from memory that differs between threads.
    fn is_ragged(&self, kernel: &Kernel, plan: &Plan) -> bool {
        let inputs = backward_slice(plan.ends.iter().copied(), |value, pending| match kernel.def(value) {
            Def::Op(op) => op.for_each_operand(|operand| pending.push_back(operand)),
            _ => pending.extend(self.arguments.get(value).into_iter().flatten()),
        });
        inputs.into_iter().any(|value| kernel.def(value) == Def::Effect && !self.uniformity.is_uniform(value))
    }
}
