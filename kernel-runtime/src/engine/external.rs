//! Orders other libraries' work on our memory, and our work on their memory.

use std::{ptr, sync::MutexGuard};

use super::{Access, Allocation, Engine, LateError, State, StreamId, shared_work::is_externally_visible};
use crate::{Result, backend::RawStream, error::Cause};

#[cfg_attr(not(all(feature = "nccl", any(feature = "cudarc", feature = "dlpack"))), allow(dead_code))]
impl Engine {
    /// Has `work` queue something on the stream, which is ordered as a command with those uses would be.
    ///
    /// It is queued even if this returns the panic of earlier shared work, since other ranks may be waiting for it.
    pub(crate) fn submit_external<'a>(
        &self,
        stream: StreamId,
        uses: impl Iterator<Item = (&'a Allocation, Access)> + Clone,
        error: Option<LateError>,
        work: impl FnOnce(RawStream) -> Result<()>,
    ) -> Result<()> {
        let mut state = self.admit_external(stream, uses.clone(), error, work)?;
        match is_externally_visible(stream, uses.clone()) {
            true => state.report_shared(&*self.backend, stream, uses),
            false => Ok(()),
        }
    }

    /// Returns the panic that has spoiled memory which is about to leave this process.
    ///
    /// It waits for the memory's writers only if some work that could have spoiled it has yet to be heard from.
    pub(crate) fn check_before_sending(&self, allocation: &Allocation) -> Result<()> {
        let mut state = self.lock();
        if state.pending.may_hold_panics() || !state.tracker.is_clean() {
            drop(state);
            state = self.settle(allocation, Access::Read)?;
        }
        state.tracker.check_read(allocation.id)
    }

    /// Orders work that will be queued on the stream later, but before any of ours that conflicts with it. It returns
    /// no panic.
    pub(crate) fn lend(&self, stream: StreamId, allocation: &Allocation, access: Access) -> Result<()> {
        allocation.share_on(self.raw_stream(stream.timeline));
        let stream = stream.as_borrowed();
        let mut state = self.admit_external(stream, [(allocation, access)].into_iter(), None, |_| Ok(()))?;
        state.order.keep_open(allocation.slot, access, stream.timeline);
        state.poll_shared(&*self.backend, stream)
    }

    fn admit_external<'a>(
        &self,
        stream: StreamId,
        uses: impl Iterator<Item = (&'a Allocation, Access)> + Clone,
        error: Option<LateError>,
        work: impl FnOnce(RawStream) -> Result<()>,
    ) -> Result<MutexGuard<'_, State>> {
        check_apart(uses.clone())?;
        let (backend, mut state) = (&*self.backend, self.lock());
        backend.refuse_capture(state.order.stream(stream.timeline))?;
        state.reserve_panic_records(0, backend)?;
        let work_id =
            state.order.admit(backend, stream.timeline, uses.clone().map(|(it, access)| (it.slot, access)))?;
        backend.enter()?;
        work(state.order.stream(stream.timeline))?;
        self.track_queued_work(&mut state, (stream, work_id), uses, None, error, None)?;
        Ok(state)
    }

    /// Returns a panic that has spoiled the memory by now, and that the user has not had. It does not wait.
    #[cfg(feature = "dlpack")]
    pub(crate) fn report_before_lending(&self, stream: StreamId, allocation: &Allocation) -> Result<()> {
        let (backend, mut state) = (&*self.backend, self.lock());
        state.report_shared(backend, stream, [(allocation, Access::Read)].into_iter())?;
        if !state.pending.is_empty() {
            let writer = state.order.last_timeline(allocation.slot);
            state.drain_idle(backend, [writer].into_iter())?;
        }
        state.tracker.check_unreported(allocation.id)
    }

    /// Lends memory to another library's stream that has no timeline, by waiting until no work conflicts with such an
    /// access.
    #[cfg(feature = "cudarc")]
    pub(crate) fn lend_and_wait(&self, stream: RawStream, allocation: &Allocation, access: Access) -> Result<()> {
        self.backend.refuse_capture(stream)?;
        allocation.share_on(stream);
        self.settle(allocation, access).map(drop)
    }

    /// Whether a panic that the user has not had is known to have spoiled the memory.
    #[cfg(feature = "cudarc")]
    pub(crate) fn has_unreported_panic(&self, allocation: &Allocation) -> bool {
        self.lock().tracker.unreported_in(allocation.id).is_some()
    }
}

/// Refuses two arguments that overlap, if one is written. Borrows keep the parts of one allocation apart. But two
/// allocations can be the same memory, if one is another library's.
#[inline]
pub(super) fn check_apart<'a>(uses: impl Iterator<Item = (&'a Allocation, Access)> + Clone) -> Result<()> {
    for (external, access) in uses.clone().filter(|(allocation, _)| allocation.is_external()) {
        let clashes = |(other, its_access): (&Allocation, Access)| {
            let (ours, theirs) = (external.addresses(), other.addresses());
            !ptr::eq(external, other)
                && access.max(its_access) == Access::Write
                && ours.start.max(theirs.start) < ours.end.min(theirs.end)
        };
        if uses.clone().any(clashes) {
            return Err(Cause::Overlap.into());
        }
    }
    Ok(())
}
