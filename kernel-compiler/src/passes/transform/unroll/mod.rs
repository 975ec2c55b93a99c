//! Unrolls loops, so that small arrays dissolve into values and the accesses of different iterations can be compared.
//!
//! The CPU back end compiles the IR too, and the prover's work grows with it. So only the loops that hide an index are
//! unrolled [before the proof](expose_indices). Tuning unrolls the others, and what is left is [marked](mark_loops) for
//! the back end.

mod arrays;
mod expand;
mod nest;

use rustc_hash::FxHashSet;

use self::{
    arrays::Arrays,
    expand::Request,
    nest::{Expansion, Nest},
};
use super::cleanup::clean_up;
use crate::{ir::*, passes::check::error::PassError};

/// The most statements that a user's request may expand to.
const MAX_REQUESTED: u64 = 100_000;
/// The most statements that a nest may expand to unasked: enough for a 16 by 16 tile.
const MAX_UNASKED: u64 = 8192;
/// The most statements that these passes add to a kernel themselves: enough for the 27 guarded neighbours of a cell.
const MAX_ADDED: usize = 2500;
/// The most statements that a nest may become for its accesses to be joined. LLVM would unroll as much by itself, but
/// may not finish a nest of which only the inner loops were unrolled: on an H200, 25 guarded taps then took 1.27 times as long.
pub(in crate::passes) const MAX_JOINED_NEST: usize = 1280;
/// The most iterations of a short loop. With more, hardly any body would fit in a nest's room.
const MAX_SHORT_TRIPS: usize = 64;
/// The most times that unrolling starts again, because an array that dissolved has made more loops constant.
const MAX_ROUNDS: usize = 4;

/// Unrolls the loops over the small arrays and constant tables that addresses and branches are computed from.
pub(in crate::passes) fn expose_indices(kernel: &mut Kernel) {
    repeat(kernel, |kernel| Arrays::of(kernel).loops_that_hide_indices(), 0, 0, MAX_ADDED);
}

/// Unrolls the loops that keep a small array out of registers.
pub(super) fn dissolve_arrays(kernel: &mut Kernel) {
    repeat(kernel, |kernel| Arrays::of(kernel).indexing_loops(), 0, 0, MAX_ADDED);
}

/// Unrolls the loops that are marked for it, and each nest of short loops that becomes at most `max_nest` statements.
/// It adds at most `room` statements.
pub(in crate::passes) fn short_loops(kernel: &mut Kernel, max_nest: usize, room: usize) {
    let marked = |kernel: &Kernel| {
        let is_marked = |inner: &&Loop| inner.unroll == Unroll::Full && !inner.body.has_loop();
        kernel.body.loops().into_iter().filter(is_marked).map(|inner| inner.label).collect()
    };
    repeat(kernel, marked, MAX_SHORT_TRIPS, max_nest, room.min(MAX_ADDED));
}

fn repeat(kernel: &mut Kernel, wanted: impl Fn(&Kernel) -> Labels, max_trips: usize, max_nest: usize, mut room: usize) {
    for _ in 0..MAX_ROUNDS {
        if !kernel.body.has_loop() {
            return;
        }
        let mut request = Request { wanted: &wanted(kernel), max_trips, max_nest, room };
        if !expand::run(kernel, &mut request) {
            return;
        }
        room = request.room;
        clean_up(kernel);
    }
}

/// Asks the back end to unroll the loops that keep a small array out of registers, and refuses an `#[unroll]` that
/// would take too long to compile.
pub(in crate::passes) fn mark_loops(kernel: &mut Kernel) -> Vec<PassError> {
    let wanted = Arrays::of(kernel).indexing_loops();
    let mut planner = Planner { kernel, wanted, chosen: Labels::default(), errors: Vec::new() };
    Nest::all_in(kernel).iter().for_each(|nest| planner.plan(nest));
    let Planner { chosen, errors, .. } = planner;
    kernel.body.walk_mut(&mut |body| match &mut body.exit {
        Exit::Loop(inner) if chosen.contains(&inner.label) => inner.unroll = Unroll::Full,
        _ => {}
    });
    errors
}

type Labels = FxHashSet<Label>;

struct Planner<'a> {
    kernel: &'a Kernel,
    wanted: Labels,
    chosen: Labels,
    errors: Vec<PassError>,
}

impl Planner<'_> {
    fn plan(&mut self, nest: &Nest<'_>) {
        let Loop { label, unroll, at, .. } = *nest.control.source;
        if unroll != Unroll::Auto {
            if !self.choose(nest, MAX_REQUESTED)
                && nest.expand(self.kernel, &Labels::default(), MAX_REQUESTED).is_none()
            {
                self.errors.push(PassError::UnrollTooLarge { at, limit: MAX_REQUESTED });
            }
        } else if !(self.wanted.contains(&label) && self.choose(nest, MAX_UNASKED)) {
            nest.inner.iter().for_each(|inner| self.plan(inner));
        }
    }

    /// Chooses all the wanted loops in `nest` that can be counted, if they fit.
    fn choose(&mut self, nest: &Nest<'_>, budget: u64) -> bool {
        let Some(Expansion { counted, uncounted }) = nest.expand(self.kernel, &self.wanted, budget) else {
            return false;
        };
        self.chosen.extend(counted.difference(&uncounted));
        true
    }
}
