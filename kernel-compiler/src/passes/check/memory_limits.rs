//! Refuses a kernel whose memories no device has room for.

use std::collections::BTreeSet;

use super::error::PassError;
use crate::ir::*;

/// CUDA's limit on a block's statically sized shared memory.
pub(super) const MAX_SHARED: u64 = 48 << 10;
/// CUDA's limit on a thread's local memory.
pub(super) const MAX_LOCAL: u64 = 512 << 10;
/// The limit on a thread's local memory for AMD. Every AMD target has room for this, and for spilled registers after
/// it.
pub(super) const MAX_LOCAL_ON_AMD: u64 = 112 << 10;

pub(in crate::passes) fn errors(kernel: &Kernel) -> Vec<PassError> {
    let shared = excess(kernel, &Space::Shared, MAX_SHARED);
    let shared = shared.map(|(largest, total)| PassError::TooMuchShared { largest, total });
    shared.into_iter().chain(local_excess(kernel, MAX_LOCAL)).collect()
}

pub(super) fn excess_on_amd(kernel: &Kernel) -> Option<PassError> {
    local_excess(kernel, MAX_LOCAL_ON_AMD)
}

fn local_excess(kernel: &Kernel, limit: u64) -> Option<PassError> {
    excess(kernel, &Space::Local, limit).map(|(largest, total)| PassError::TooMuchLocal { largest, total, limit })
}

/// Gives the largest memory in `space` and the size of all of them, if that size is past the limit.
fn excess(kernel: &Kernel, space: &Space, limit: u64) -> Option<(Memory, u64)> {
    let used = used_memories(kernel).into_iter().map(|id| &kernel.memories[id]);
    let memories: Vec<_> = used.filter(|it| it.space == *space).collect();
    let total = memories.iter().fold(0, |end: u64, memory| {
        let (size, align) = memory.footprint();
        end.checked_next_multiple_of(align.into()).unwrap_or(end).saturating_add(size)
    });
    let largest = memories.into_iter().max_by_key(|memory| memory.size).filter(|_| total > limit)?;
    Some((largest.clone(), total))
}

fn used_memories(kernel: &Kernel) -> BTreeSet<MemoryId> {
    let memory =
        |(value, ()): (Value, &())| if let Def::Base(memory) = kernel.def(value) { Some(memory) } else { None };
    kernel.used_values().iter().filter_map(memory).collect()
}
