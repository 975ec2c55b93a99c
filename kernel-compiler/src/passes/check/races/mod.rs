//! Refuses a kernel with a fixed block in which a race on shared memory is certain.
//!
//! A few threads of one block are run, in a launch that fills the block and with unknown data. Whatever is in doubt is
//! left out of a thread's trace, and the trace ends before anything that might order it in a way that is not followed.
//! So two accesses that conflict in the traces really happen, with nothing between them.

mod abstract_value;
mod block_summary;
mod trace;

use rustc_hash::FxHashMap;

use self::{
    abstract_value::Sample,
    block_summary::BlockSummaries,
    trace::{Action, TracedAccess},
};
use super::error::PassError;
use crate::{
    analysis::block_shape::{WIDEST_WARP, thread_idx},
    ir::*,
    source::Loc,
};

/// Two threads' accesses to one place.
#[derive(Debug)]
pub(in crate::passes) struct Race {
    /// The place as the user would write it: `tile[0][1]`.
    pub(in crate::passes) place: String,
    pub(in crate::passes) write: Accessor,
    pub(in crate::passes) other: Accessor,
    pub(in crate::passes) conflict: Conflict,
}

#[derive(Debug)]
pub(in crate::passes) struct Accessor {
    pub(in crate::passes) at: Loc,
    /// The thread's index, on the axes that the block has.
    pub(in crate::passes) thread: String,
}

/// What the second thread of a race does to the place that the first writes.
#[derive(Clone, Copy, Debug)]
pub(in crate::passes) enum Conflict {
    Read,
    /// The read and the write are in one loop, but not in one iteration.
    ReadInAnotherIteration,
    Write,
}

pub(in crate::passes) fn error(kernel: &Kernel) -> Option<PassError> {
    let block = kernel.options.block?;
    kernel.contents.iter().find(|it| matches!(kernel.def(it.start), Def::Base(_)))?;
    let (summaries, threads) = (BlockSummaries::of(kernel), block.iter().product::<u32>());
    // They differ in all that they can, so that a race that only one kind of launch or device has is let through.
    let [first, second] = [
        Sample { block, block_idx: 0, extent: 4 * threads, warp_size: 32 },
        Sample { block, block_idx: 1, extent: 5 * threads + 1, warp_size: WIDEST_WARP },
    ];
    let race = find(kernel, &summaries, first)?;
    find(kernel, &summaries, second).map(|_| PassError::Race(race))
}

fn find(kernel: &Kernel, summaries: &BlockSummaries, sample: Sample) -> Option<Race> {
    let mut cells = FxHashMap::<_, Vec<TracedAccess>>::default();
    let mut found = None;
    // All are run even after a find, since one that panics shows that the kernel is not meant for this launch.
    for thread in sampled_threads(sample.block) {
        for access in trace::run(kernel, summaries, sample, thread)? {
            let earlier = cells.entry((access.memory, access.offset, access.barriers)).or_default();
            // Threads may all write one value to a cell and then read it.
            let has_written = |it: &TracedAccess| it.thread == thread && it.action != Action::Read;
            if found.is_some() || (access.action == Action::Read && earlier.iter().any(has_written)) {
                continue;
            }
            found = earlier.iter().find_map(|other| race(kernel, sample, other, &access));
            earlier.push(access);
        }
    }
    found
}

/// The numbers of threads that usually exchange values: neighbours in a row and in a column, the first of other
/// warps, and the middle and the end of the block.
fn sampled_threads(block: [u32; 3]) -> Vec<u32> {
    let ([width, height, _], threads) = (block, block.iter().product::<u32>());
    let mut numbers = vec![0, 1, 2, width, width * height, 32, WIDEST_WARP, threads / 2, threads - 1];
    numbers.retain(|&number| number < threads);
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

/// Describes the race, if any, between two accesses to one cell that lie between the same two barriers.
fn race(kernel: &Kernel, sample: Sample, a: &TracedAccess, b: &TracedAccess) -> Option<Race> {
    let may_share_a_warp = a.thread / WIDEST_WARP == b.thread / WIDEST_WARP;
    if a.thread == b.thread || (may_share_a_warp && a.warp_barriers != b.warp_barriers) {
        return None;
    }
    let (write, other) = if a.action == Action::Read { (b, a) } else { (a, b) };
    let conflict = match (write.action, other.action) {
        (Action::Write(Some(x)), Action::Write(Some(y))) if x != y && x.ty() == y.ty() => Conflict::Write,
        (Action::Write(_), Action::Read) if write.is_in_another_iteration(other) => Conflict::ReadInAnotherIteration,
        (Action::Write(_), Action::Read) => Conflict::Read,
        _ => return None,
    };
    let accessor = |access: &TracedAccess| {
        let thread = match (thread_idx(sample.block, access.thread), sample.block) {
            ([x, ..], [_, 1, 1]) => x.to_string(),
            ([x, y, _], [_, _, 1]) => format!("({x}, {y})"),
            ([x, y, z], _) => format!("({x}, {y}, {z})"),
        };
        Accessor { at: access.at, thread }
    };
    Some(Race { place: place(kernel, a.memory, a.offset)?, write: accessor(write), other: accessor(other), conflict })
}

/// Spells a place in shared memory as the user would. It gives `None` for the library's own memory.
fn place(kernel: &Kernel, memory: MemoryId, offset: u64) -> Option<String> {
    let Contents { element_size, element, lens, .. } =
        kernel.contents.iter().find(|it| kernel.def(it.start) == Def::Base(memory))?;
    Some(match lens.first() {
        None => format!("{}{}", kernel.memories[memory].name, element.path(offset)),
        Some(&len) => {
            let (name, index) =
                (kernel.params[len].name.trim_end_matches(".len()"), offset.checked_div(*element_size)?);
            format!("{name}[{index}]{}", element.path(offset % element_size))
        }
    })
}
