//! Other libraries' work on our memory, and ours on theirs.

use std::ptr;

use super::{Access, Allocation, Engine, LateError, StreamId};
use crate::{Result, backend::RawStream, error::Cause};

#[cfg_attr(not(all(feature = "nccl", any(feature = "cudarc", feature = "dlpack"))), allow(dead_code))]
impl Engine {
    /// Has `work` queue something on the stream, which is ordered as a command with those uses would be.
    pub(crate) fn host<'a>(
        &self,
        stream: StreamId,
        uses: impl Iterator<Item = (&'a Allocation, Access)> + Clone,
        error: Option<LateError>,
        work: impl FnOnce(RawStream) -> Result<()>,
    ) -> Result<()> {
        check_apart(uses.clone())?;
        let (backend, mut state) = (&*self.backend, self.lock());
        state.reserve(0, backend)?;
        let ticket = state.order.admit(backend, stream.lane, uses.clone().map(|(it, access)| (it.slot, access)))?;
        backend.enter()?;
        work(state.order.stream(stream.lane))?;
        self.note(&mut state, (stream, ticket), uses, None, error, None);
        Ok(())
    }

    /// The same for work that will be queued on the stream later, but before any of ours that conflicts with it.
    pub(crate) fn lend(&self, stream: StreamId, allocation: &Allocation, access: Access) -> Result<()> {
        self.host(stream, [(allocation, access)].into_iter(), None, |_| Ok(()))?;
        self.lock().order.keep_open(allocation.slot, access, stream.lane);
        Ok(())
    }

    /// Waits until no work conflicts with such an access.
    #[cfg(feature = "cudarc")]
    pub(crate) fn wait_for(&self, allocation: &Allocation, access: Access) -> Result<()> {
        self.settle(allocation, access).map(drop)
    }
}

/// Borrows keep the parts of one allocation apart. But two allocations can be the same memory, if one is another library's.
#[inline]
pub(super) fn check_apart<'a>(uses: impl Iterator<Item = (&'a Allocation, Access)> + Clone) -> Result<()> {
    for (guest, access) in uses.clone().filter(|(allocation, _)| allocation.is_guest()) {
        let clashes = |(other, its_access): (&Allocation, Access)| {
            let (ours, theirs) = (guest.addresses(), other.addresses());
            !ptr::eq(guest, other)
                && access.max(its_access) == Access::Write
                && ours.start.max(theirs.start) < ours.end.min(theirs.end)
        };
        if uses.clone().any(clashes) {
            return Err(Cause::Overlap.into());
        }
    }
    Ok(())
}
