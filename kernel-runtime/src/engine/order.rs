//! Orders work between streams: a write against all other work on its buffer, and a read against the last write.
//!
//! Work is numbered on each timeline. An event is recorded only when a buffer changes timeline, so one timeline pays
//! nothing.

use std::sync::Arc;

use smallvec::SmallVec;

use super::panic_tracker::Access;
use crate::{
    Result,
    backend::{Backend, EventPurpose, RawEvent, RawStream},
};

/// One of the back end's streams, on which work is numbered. A timeline outlives the `Stream` that leased it, so a
/// [`WorkId`] never dangles.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timeline(pub(crate) usize);

impl Timeline {
    pub(crate) const DEFAULT: Self = Self(0);
    /// The timeline for copies that the host waits for, which must not queue up behind other work.
    pub(crate) const TRANSFER: Self = Self(1);
}

/// A value that keeps another library's stream alive.
pub(crate) type Keeper = Arc<dyn Send + Sync>;

/// The identity of a stream: one lease of a timeline.
#[derive(Clone, Copy)]
pub(crate) struct StreamId {
    pub(crate) timeline: Timeline,
    lease: u64,
    /// Whether the stream came from another library. The default stream may be held in both ways at once.
    pub(super) is_borrowed: bool,
}

/// The part of a [`StreamId`] that all handles of one lease have in common.
pub(super) type StreamKey = (Timeline, u64);

impl StreamId {
    pub(crate) const DEFAULT: Self = Self { timeline: Timeline::DEFAULT, lease: 0, is_borrowed: false };
    pub(crate) const TRANSFER: Self = Self { timeline: Timeline::TRANSFER, lease: 0, is_borrowed: false };

    pub(crate) fn as_borrowed(self) -> Self {
        Self { is_borrowed: true, ..self }
    }

    pub(super) fn key(self) -> StreamKey {
        (self.timeline, self.lease)
    }
}

/// One piece of work, by its number on its timeline. Number 0 has always ended.
#[derive(Clone, Copy)]
pub(crate) struct WorkId {
    timeline: Timeline,
    number: u64,
}

impl WorkId {
    /// The number of another library's work, which it may still be queueing. That never counts as ended. The first work
    /// that conflicts with it gives it a real number, since the borrow that let it be queued has ended by then.
    const OPEN: u64 = u64::MAX;
}

/// A vector clock: the number of pieces of work on each timeline. Whatever that work depends on is counted too.
#[derive(Clone, Default)]
pub(crate) struct Progress(Vec<u64>);

impl Progress {
    fn covers(&self, work_id: WorkId) -> bool {
        work_id.number <= self.0.get(work_id.timeline.0).copied().unwrap_or(0)
    }

    /// Becomes a copy of `other`, in the memory that it has.
    pub(super) fn copy_from(&mut self, other: &Progress) {
        self.0.clone_from(&other.0);
    }

    fn include(&mut self, other: &Progress) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(mine, &theirs)| *mine = theirs.max(*mine));
    }
}

struct TimelineState {
    stream: RawStream,
    event: RawEvent,
    /// The work that this timeline's next piece of work comes after.
    follows: Progress,
    lease: u64,
    holders: usize,
    /// The keeper of the stream, if the stream is another library's.
    keeper: Option<Keeper>,
}

impl TimelineState {
    #[inline]
    fn next_work_id(&mut self, itself: Timeline) -> WorkId {
        let number = &mut self.follows.0[itself.0];
        *number += 1;
        WorkId { timeline: itself, number: *number }
    }
}

/// The index of a live buffer's [`History`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(usize);

struct History {
    write: WorkId,
    /// The last read on each timeline since the write.
    reads: SmallVec<[WorkId; 4]>,
    last: Timeline,
}

impl History {
    /// Numbers the open work ids that conflict with such an access.
    fn close(&mut self, access: Access, timelines: &mut [TimelineState]) {
        let work_ids = self.reads.iter_mut().filter(|_| access == Access::Write).chain([&mut self.write]);
        for work_id in work_ids.filter(|work_id| work_id.number == WorkId::OPEN) {
            *work_id = timelines[work_id.timeline.0].next_work_id(work_id.timeline);
        }
    }

    fn conflicts(&self, access: Access) -> impl Iterator<Item = WorkId> {
        self.reads.iter().filter(move |_| access == Access::Write).chain([&self.write]).copied()
    }
}

#[derive(Default)]
pub(crate) struct Order {
    timelines: Vec<TimelineState>,
    ended: Progress,
    histories: Vec<History>,
    vacant: Vec<Slot>,
    /// Whether the default timeline stands for another library's work on the per-thread default streams.
    pub(super) has_per_thread_work: bool,
}

impl Order {
    pub(crate) fn new(backend: &dyn Backend) -> Result<Self> {
        let mut order = Self::default();
        order.add_timeline(backend, backend.default_stream())?;
        order.add_timeline(backend, backend.new_stream()?)?;
        Ok(order)
    }

    fn add_timeline(&mut self, backend: &dyn Backend, stream: RawStream) -> Result<StreamId> {
        let (event, timeline) = (backend.new_event(EventPurpose::Ordering)?, Timeline(self.timelines.len()));
        self.timelines.push(TimelineState {
            stream,
            event,
            follows: Progress::default(),
            lease: 0,
            holders: 1,
            keeper: None,
        });
        // Now, so that launches never have to.
        for progress in self.timelines.iter_mut().map(|timeline| &mut timeline.follows).chain([&mut self.ended]) {
            progress.0.resize(timeline.0 + 1, 0);
        }
        Ok(self.id(timeline))
    }

    pub(crate) fn lease(&mut self, backend: &dyn Backend) -> Result<StreamId> {
        match self.lease_vacant(backend, |timeline| timeline.keeper.is_none())? {
            Some(id) => Ok(id),
            None => self.add_timeline(backend, backend.new_stream()?),
        }
    }

    /// Leases a timeline for another library's stream. Also gives a keeper that is no longer needed.
    pub(crate) fn adopt(
        &mut self,
        backend: &dyn Backend,
        stream: RawStream,
        keeper: Keeper,
    ) -> Result<(StreamId, Option<Keeper>)> {
        if let Some(timeline) = self.timelines().find(|&timeline| self.stream(timeline) == stream) {
            return Ok((self.retain(timeline), None));
        }
        let id = match self.lease_vacant(backend, |timeline| timeline.keeper.is_some())? {
            Some(id) => id,
            None => self.add_timeline(backend, stream)?,
        };
        let timeline = &mut self.timelines[id.timeline.0];
        timeline.stream = stream;
        Ok((id, timeline.keeper.replace(keeper)))
    }

    fn lease_vacant(
        &mut self,
        backend: &dyn Backend,
        suits: impl Fn(&TimelineState) -> bool,
    ) -> Result<Option<StreamId>> {
        for (index, timeline) in self.timelines.iter_mut().enumerate() {
            if timeline.holders == 0 && suits(timeline) && backend.is_idle(timeline.stream)? {
                timeline.lease += 1;
                return Ok(Some(self.retain(Timeline(index))));
            }
        }
        Ok(None)
    }

    /// The timeline that is leased for this stream, if one is.
    pub(crate) fn leased_for(&self, stream: RawStream) -> Option<Timeline> {
        self.timelines.iter().position(|timeline| timeline.stream == stream && timeline.holders > 0).map(Timeline)
    }

    /// Adds a holder to the timeline's latest lease.
    pub(crate) fn retain(&mut self, timeline: Timeline) -> StreamId {
        self.timelines[timeline.0].holders += 1;
        self.id(timeline)
    }

    fn id(&self, timeline: Timeline) -> StreamId {
        StreamId {
            timeline,
            lease: self.timelines[timeline.0].lease,
            is_borrowed: self.timelines[timeline.0].keeper.is_some(),
        }
    }

    pub(crate) fn release(&mut self, timeline: Timeline) {
        self.timelines[timeline.0].holders -= 1;
    }

    pub(crate) fn timelines(&self) -> impl Iterator<Item = Timeline> + use<> {
        (0..self.timelines.len()).map(Timeline)
    }

    pub(crate) fn stream(&self, timeline: Timeline) -> RawStream {
        self.timelines[timeline.0].stream
    }

    /// A stream may be used without the engine's lock only while this is held.
    pub(crate) fn keeper(&self, timeline: Timeline) -> Option<Keeper> {
        self.timelines[timeline.0].keeper.clone()
    }

    /// The timeline's work so far.
    pub(crate) fn progress(&self, timeline: Timeline) -> &Progress {
        &self.timelines[timeline.0].follows
    }

    /// A buffer that the timeline's work so far has made.
    pub(crate) fn add_buffer(&mut self, timeline: Timeline) -> Slot {
        let history = History { write: self.next_work_id(timeline), reads: SmallVec::new(), last: timeline };
        let Some(slot) = self.vacant.pop() else {
            self.histories.push(history);
            return Slot(self.histories.len() - 1);
        };
        self.histories[slot.0] = history;
        slot
    }

    pub(crate) fn remove_buffer(&mut self, slot: Slot) {
        self.vacant.push(slot);
    }

    /// The stream on which work on the buffer is least likely to wait.
    pub(crate) fn home(&self, slot: Slot) -> StreamId {
        match self.histories[slot.0].last {
            timeline if timeline == Timeline::TRANSFER || self.timelines[timeline.0].holders == 0 => StreamId::DEFAULT,
            timeline => self.id(timeline),
        }
    }

    pub(crate) fn last_timeline(&self, slot: Slot) -> Timeline {
        self.histories[slot.0].last
    }

    /// The timelines whose work may still conflict with such an access.
    pub(crate) fn busy_timelines(&mut self, slot: Slot, access: Access) -> Vec<Timeline> {
        self.histories[slot.0].close(access, &mut self.timelines);
        self.histories[slot.0]
            .conflicts(access)
            .filter(|&it| !self.has_ended(it))
            .map(|work_id| work_id.timeline)
            .collect()
    }

    /// Makes the timeline's next piece of work wait for whatever conflicts with it.
    #[inline]
    pub(crate) fn admit(
        &mut self,
        backend: &dyn Backend,
        timeline: Timeline,
        uses: impl Iterator<Item = (Slot, Access)> + Clone,
    ) -> Result<WorkId> {
        for (slot, access) in uses.clone() {
            while let Some(earlier) = self.unordered(slot, access, timeline) {
                if earlier.number == WorkId::OPEN {
                    // The other library may have queued its work on a per-thread default stream.
                    self.join_per_thread_work(backend, Timeline::DEFAULT)?;
                    self.histories[slot.0].close(access, &mut self.timelines);
                    continue;
                }
                let TimelineState { stream, event, .. } = self.timelines[earlier.timeline.0];
                self.join_per_thread_work(backend, earlier.timeline)?;
                backend.record(event, stream)?;
                backend.stream_wait(self.stream(timeline), event)?;
                self.lead_per_thread_work(backend, timeline)?;
                let [waiting, awaited] =
                    self.timelines.get_disjoint_mut([timeline.0, earlier.timeline.0]).expect("they differ");
                waiting.follows.include(&awaited.follows);
            }
        }
        let work_id = self.next_work_id(timeline);
        for (slot, access) in uses {
            let history = &mut self.histories[slot.0];
            history.last = timeline;
            history
                .reads
                .retain(|read| access == Access::Read && (read.timeline != timeline || read.number == WorkId::OPEN));
            match access {
                Access::Read => history.reads.push(work_id),
                Access::Write => history.write = work_id,
            }
        }
        Ok(work_id)
    }

    /// Makes an access that was just admitted stand for whatever the timeline is given until the next that conflicts
    /// with it.
    pub(crate) fn keep_open(&mut self, slot: Slot, access: Access, timeline: Timeline) {
        let (history, open) = (&mut self.histories[slot.0], WorkId { timeline, number: WorkId::OPEN });
        history.reads.retain(|read| read.timeline != timeline);
        match access {
            Access::Read => history.reads.push(open),
            Access::Write => history.write = open,
        }
    }

    #[inline]
    fn unordered(&self, slot: Slot, access: Access, timeline: Timeline) -> Option<WorkId> {
        self.histories[slot.0].conflicts(access).find(|&it| !self.progress(timeline).covers(it) && !self.has_ended(it))
    }

    #[inline]
    fn next_work_id(&mut self, timeline: Timeline) -> WorkId {
        self.timelines[timeline.0].next_work_id(timeline)
    }

    /// Notes that the timeline has been made to wait for this.
    pub(crate) fn note_wait(&mut self, timeline: Timeline, progress: &Progress) {
        self.timelines[timeline.0].follows.include(progress);
    }

    pub(crate) fn note_ended(&mut self, progress: &Progress) {
        self.ended.include(progress);
    }

    /// Notes that the timeline's work has ended, if it has.
    pub(super) fn poll(&mut self, backend: &dyn Backend, timeline: Timeline) -> Result<()> {
        if !self.has_all_ended(self.progress(timeline)) && backend.is_idle(self.stream(timeline))? {
            self.ended.include(&self.timelines[timeline.0].follows);
        }
        Ok(())
    }

    /// Gives the event that other streams wait for to follow this timeline.
    pub(super) fn event(&self, timeline: Timeline) -> RawEvent {
        self.timelines[timeline.0].event
    }

    pub(super) fn has_all_ended(&self, progress: &Progress) -> bool {
        (0..)
            .zip(&progress.0)
            .all(|(timeline, &number)| self.has_ended(WorkId { timeline: Timeline(timeline), number }))
    }

    /// Waits for the timeline's work.
    pub(crate) fn finish(&mut self, backend: &dyn Backend, timeline: Timeline) -> Result<()> {
        self.join_per_thread_work(backend, timeline)?;
        backend.synchronize(self.stream(timeline))?;
        self.ended.include(&self.timelines[timeline.0].follows);
        Ok(())
    }

    #[inline]
    pub(crate) fn has_ended(&self, work_id: WorkId) -> bool {
        self.ended.covers(work_id)
    }
}
