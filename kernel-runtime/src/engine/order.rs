//! Orders work between streams: a write against all other work on its buffer, and a read against the last write.
//!
//! Work is numbered on each lane. An event is recorded only when a buffer changes lane, so one lane pays nothing.

use std::sync::Arc;

use smallvec::SmallVec;

use super::ledger::Access;
use crate::{
    Result,
    backend::{Backend, EventPurpose, RawEvent, RawStream},
};

/// One of the back end's streams. It outlives the `Stream` that leased it, so a [`Ticket`] never dangles.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lane(pub(crate) usize);

impl Lane {
    pub(crate) const DEFAULT: Self = Self(0);
    /// For copies that the host waits for, which must not queue up behind other work.
    pub(crate) const TRANSFER: Self = Self(1);
}

/// What keeps another library's stream alive.
pub(crate) type Keeper = Arc<dyn Send + Sync>;

/// One lease of a lane.
#[derive(Clone, Copy)]
pub(crate) struct StreamId {
    pub(crate) lane: Lane,
    lease: u64,
    /// Whether it came from another library. The default stream may be held in both ways at once.
    pub(super) is_borrowed: bool,
}

/// What all handles of one lease have in common.
pub(super) type StreamKey = (Lane, u64);

impl StreamId {
    pub(crate) const DEFAULT: Self = Self { lane: Lane::DEFAULT, lease: 0, is_borrowed: false };
    pub(crate) const TRANSFER: Self = Self { lane: Lane::TRANSFER, lease: 0, is_borrowed: false };

    pub(crate) fn as_borrowed(self) -> Self {
        Self { is_borrowed: true, ..self }
    }

    pub(super) fn key(self) -> StreamKey {
        (self.lane, self.lease)
    }
}

/// One piece of work, by its number on its lane. Number 0 has always ended.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    lane: Lane,
    number: u64,
}

impl Ticket {
    /// The number of another library's work, which it may still be queueing. That never counts as ended. The first work
    /// that conflicts with it gives it a real number, since the borrow that let it be queued has ended by then.
    const OPEN: u64 = u64::MAX;
}

/// For each lane, a number of pieces of work. Whatever those depend on is counted too.
#[derive(Clone, Default)]
pub(crate) struct Progress(Vec<u64>);

impl Progress {
    fn covers(&self, ticket: Ticket) -> bool {
        ticket.number <= self.0.get(ticket.lane.0).copied().unwrap_or(0)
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

struct LaneState {
    stream: RawStream,
    event: RawEvent,
    /// What its next piece of work comes after.
    follows: Progress,
    lease: u64,
    holders: usize,
    /// If the stream is another library's.
    keeper: Option<Keeper>,
}

impl LaneState {
    #[inline]
    fn next_ticket(&mut self, itself: Lane) -> Ticket {
        let number = &mut self.follows.0[itself.0];
        *number += 1;
        Ticket { lane: itself, number: *number }
    }
}

/// Where a live buffer's [`History`] is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(usize);

struct History {
    write: Ticket,
    /// The last on each lane, since the write.
    reads: SmallVec<[Ticket; 4]>,
    last: Lane,
}

impl History {
    /// Numbers the open tickets that conflict with such an access.
    fn close(&mut self, access: Access, lanes: &mut [LaneState]) {
        let tickets = self.reads.iter_mut().filter(|_| access == Access::Write).chain([&mut self.write]);
        for ticket in tickets.filter(|ticket| ticket.number == Ticket::OPEN) {
            *ticket = lanes[ticket.lane.0].next_ticket(ticket.lane);
        }
    }

    fn conflicts(&self, access: Access) -> impl Iterator<Item = Ticket> {
        self.reads.iter().filter(move |_| access == Access::Write).chain([&self.write]).copied()
    }
}

#[derive(Default)]
pub(crate) struct Order {
    lanes: Vec<LaneState>,
    ended: Progress,
    histories: Vec<History>,
    vacant: Vec<Slot>,
    /// Whether the default lane stands for another library's work on the per-thread default streams.
    pub(super) has_per_thread_work: bool,
}

impl Order {
    pub(crate) fn new(backend: &dyn Backend) -> Result<Self> {
        let mut order = Self::default();
        order.add_lane(backend, backend.default_stream())?;
        order.add_lane(backend, backend.new_stream()?)?;
        Ok(order)
    }

    fn add_lane(&mut self, backend: &dyn Backend, stream: RawStream) -> Result<StreamId> {
        let (event, lane) = (backend.new_event(EventPurpose::Ordering)?, Lane(self.lanes.len()));
        self.lanes.push(LaneState { stream, event, follows: Progress::default(), lease: 0, holders: 1, keeper: None });
        // Now, so that launches never have to.
        for progress in self.lanes.iter_mut().map(|lane| &mut lane.follows).chain([&mut self.ended]) {
            progress.0.resize(lane.0 + 1, 0);
        }
        Ok(self.id(lane))
    }

    pub(crate) fn lease(&mut self, backend: &dyn Backend) -> Result<StreamId> {
        match self.lease_vacant(backend, |lane| lane.keeper.is_none())? {
            Some(id) => Ok(id),
            None => self.add_lane(backend, backend.new_stream()?),
        }
    }

    /// Leases a lane for another library's stream. Also gives a keeper that is no longer needed.
    pub(crate) fn adopt(
        &mut self,
        backend: &dyn Backend,
        stream: RawStream,
        keeper: Keeper,
    ) -> Result<(StreamId, Option<Keeper>)> {
        if let Some(lane) = self.lanes().find(|&lane| self.stream(lane) == stream) {
            return Ok((self.retain(lane), None));
        }
        let id = match self.lease_vacant(backend, |lane| lane.keeper.is_some())? {
            Some(id) => id,
            None => self.add_lane(backend, stream)?,
        };
        let lane = &mut self.lanes[id.lane.0];
        lane.stream = stream;
        Ok((id, lane.keeper.replace(keeper)))
    }

    fn lease_vacant(&mut self, backend: &dyn Backend, suits: impl Fn(&LaneState) -> bool) -> Result<Option<StreamId>> {
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            if lane.holders == 0 && suits(lane) && backend.is_idle(lane.stream)? {
                lane.lease += 1;
                return Ok(Some(self.retain(Lane(index))));
            }
        }
        Ok(None)
    }

    /// The lane that is leased for this stream, if one is.
    pub(crate) fn leased_for(&self, stream: RawStream) -> Option<Lane> {
        self.lanes.iter().position(|lane| lane.stream == stream && lane.holders > 0).map(Lane)
    }

    /// Adds a holder to the lane's latest lease.
    pub(crate) fn retain(&mut self, lane: Lane) -> StreamId {
        self.lanes[lane.0].holders += 1;
        self.id(lane)
    }

    fn id(&self, lane: Lane) -> StreamId {
        StreamId { lane, lease: self.lanes[lane.0].lease, is_borrowed: self.lanes[lane.0].keeper.is_some() }
    }

    pub(crate) fn release(&mut self, lane: Lane) {
        self.lanes[lane.0].holders -= 1;
    }

    pub(crate) fn lanes(&self) -> impl Iterator<Item = Lane> + use<> {
        (0..self.lanes.len()).map(Lane)
    }

    pub(crate) fn stream(&self, lane: Lane) -> RawStream {
        self.lanes[lane.0].stream
    }

    /// A stream may be used without the engine's lock only while this is held.
    pub(crate) fn keeper(&self, lane: Lane) -> Option<Keeper> {
        self.lanes[lane.0].keeper.clone()
    }

    /// The lane's work so far.
    pub(crate) fn progress(&self, lane: Lane) -> &Progress {
        &self.lanes[lane.0].follows
    }

    /// A buffer that the lane's work so far has made.
    pub(crate) fn add_buffer(&mut self, lane: Lane) -> Slot {
        let history = History { write: self.next_ticket(lane), reads: SmallVec::new(), last: lane };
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
            lane if lane == Lane::TRANSFER || self.lanes[lane.0].holders == 0 => StreamId::DEFAULT,
            lane => self.id(lane),
        }
    }

    pub(crate) fn last_lane(&self, slot: Slot) -> Lane {
        self.histories[slot.0].last
    }

    /// The lanes whose work may still conflict with such an access.
    pub(crate) fn busy_lanes(&mut self, slot: Slot, access: Access) -> Vec<Lane> {
        self.histories[slot.0].close(access, &mut self.lanes);
        self.histories[slot.0].conflicts(access).filter(|&it| !self.has_ended(it)).map(|ticket| ticket.lane).collect()
    }

    /// Makes the lane's next piece of work wait for whatever conflicts with it.
    #[inline]
    pub(crate) fn admit(
        &mut self,
        backend: &dyn Backend,
        lane: Lane,
        uses: impl Iterator<Item = (Slot, Access)> + Clone,
    ) -> Result<Ticket> {
        for (slot, access) in uses.clone() {
            while let Some(earlier) = self.unordered(slot, access, lane) {
                if earlier.number == Ticket::OPEN {
                    self.histories[slot.0].close(access, &mut self.lanes);
                    continue;
                }
                let LaneState { stream, event, .. } = self.lanes[earlier.lane.0];
                backend.record(event, stream)?;
                backend.hold(self.stream(lane), event)?;
                let [waiting, awaited] = self.lanes.get_disjoint_mut([lane.0, earlier.lane.0]).expect("they differ");
                waiting.follows.include(&awaited.follows);
            }
        }
        let ticket = self.next_ticket(lane);
        for (slot, access) in uses {
            let history = &mut self.histories[slot.0];
            history.last = lane;
            history.reads.retain(|read| access == Access::Read && (read.lane != lane || read.number == Ticket::OPEN));
            match access {
                Access::Read => history.reads.push(ticket),
                Access::Write => history.write = ticket,
            }
        }
        Ok(ticket)
    }

    /// Makes an access that was just admitted stand for whatever the lane is given until the next that conflicts with it.
    pub(crate) fn keep_open(&mut self, slot: Slot, access: Access, lane: Lane) {
        let (history, open) = (&mut self.histories[slot.0], Ticket { lane, number: Ticket::OPEN });
        history.reads.retain(|read| read.lane != lane);
        match access {
            Access::Read => history.reads.push(open),
            Access::Write => history.write = open,
        }
    }

    #[inline]
    fn unordered(&self, slot: Slot, access: Access, lane: Lane) -> Option<Ticket> {
        self.histories[slot.0].conflicts(access).find(|&it| !self.progress(lane).covers(it) && !self.has_ended(it))
    }

    #[inline]
    fn next_ticket(&mut self, lane: Lane) -> Ticket {
        self.lanes[lane.0].next_ticket(lane)
    }

    /// Notes that the lane has been made to wait for this.
    pub(crate) fn note_wait(&mut self, lane: Lane, progress: &Progress) {
        self.lanes[lane.0].follows.include(progress);
    }

    pub(crate) fn note_ended(&mut self, progress: &Progress) {
        self.ended.include(progress);
    }

    /// Notes that the lane's work has ended, if it has.
    pub(super) fn poll(&mut self, backend: &dyn Backend, lane: Lane) -> Result<()> {
        if !self.has_all_ended(self.progress(lane)) && backend.is_idle(self.stream(lane))? {
            self.ended.include(&self.lanes[lane.0].follows);
        }
        Ok(())
    }

    /// Gives the event that other streams wait for to follow this lane.
    pub(super) fn event(&self, lane: Lane) -> RawEvent {
        self.lanes[lane.0].event
    }

    pub(super) fn has_all_ended(&self, progress: &Progress) -> bool {
        (0..).zip(&progress.0).all(|(lane, &number)| self.has_ended(Ticket { lane: Lane(lane), number }))
    }

    /// Waits for the lane's work.
    pub(crate) fn finish(&mut self, backend: &dyn Backend, lane: Lane) -> Result<()> {
        self.join_per_thread_work(backend, lane)?;
        backend.synchronize(self.stream(lane))?;
        self.ended.include(&self.lanes[lane.0].follows);
        Ok(())
    }

    #[inline]
    pub(crate) fn has_ended(&self, ticket: Ticket) -> bool {
        self.ended.covers(ticket)
    }
}
