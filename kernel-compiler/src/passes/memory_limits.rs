//! Refuses a kernel whose memories no device has room for.

use super::error::PassError;
use crate::ir::*;

/// CUDA's limit on a block's statically sized shared memory.
pub(super) const MAX_SHARED: u64 = 48 << 10;
/// CUDA's limit on a thread's local memory.
pub(super) const MAX_LOCAL: u64 = 512 << 10;

pub(super) fn errors(kernel: &Kernel) -> Vec<PassError> {
    let used = used_memories(kernel);
    let excess = |space: Space, limit: u64| {
        let memories: Vec<_> = used.iter().map(|&id| &kernel.memories[id]).filter(|it| it.space == space).collect();
        let total = memories.iter().fold(0, |end: u64, memory| {
            let (size, align) = memory.footprint();
            end.checked_next_multiple_of(align.into()).unwrap_or(end).saturating_add(size)
        });
        let largest = memories.into_iter().max_by_key(|memory| memory.size).filter(|_| total > limit)?;
        Some((largest.clone(), total))
    };
    let shared = excess(Space::Shared, MAX_SHARED).map(|(largest, total)| PassError::TooMuchShared { largest, total });
    let local = excess(Space::Local, MAX_LOCAL).map(|(largest, total)| PassError::TooMuchLocal { largest, total });
    shared.into_iter().chain(local).collect()
}

fn used_memories(kernel: &Kernel) -> std::collections::BTreeSet<MemoryId> {
    let mut used = std::collections::BTreeSet::new();
    let mut note = |value| {
        if let Def::Base(memory) = kernel.def(value) {
            used.insert(memory);
        }
    };
    kernel.body.walk(&mut |body| {
        body.stmts.iter().for_each(|stmt| kernel.for_each_operand(stmt, &mut note));
        body.exit.operands().iter().copied().for_each(&mut note);
    });
    used
}
