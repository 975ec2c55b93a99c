//! The work that the panic tracker has yet to hear of, and its panic records.
//!
//! A launch costs no copy, fill or allocation. It is handed the next of many zeroed records in the device's memory, and
//! those are read back together when the host waits anyway, or when they run out.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use kernel_abi::PanicRecord;

use super::{
    order::{Order, Timeline, WorkId},
    panic_tracker::{BufferId, Origin, PanicTracker, Use},
};
use crate::{
    Error, Result,
    backend::{Backend, Command, Contents, Fallible, MemoryKind, Word},
    hardware::Address,
};

/// The most pieces of work that may be pending. This is several times what the driver queues before it blocks, so that
/// a GPU seldom runs dry on our account.
const CAPACITY: usize = 4096;

pub(super) struct PendingWork {
    entries: Vec<Entry>,
    /// The buffers of the entries for single commands.
    uses: Vec<Use>,
    /// The panic records on the device. The first `taken` belong to work, and the rest, of which there is at least one,
    /// are zero.
    records: Address,
    taken: usize,
    /// The host's copy of all the records, of which only those of work that has ended are right.
    fetched: Vec<PanicRecord>,
    /// Whether a record that was taken may have been written.
    is_dirty: bool,
}

struct Entry {
    work_id: WorkId,
    origin: Origin,
    records: Range<usize>,
    work: Work,
}

pub(super) enum Work {
    Single(Option<Fallible>, Range<usize>),
    /// Another library's work, which may be given up.
    External(LateError, Range<usize>),
    Replay(Arc<[Step]>),
    Free(BufferId),
}

/// The error of another library's work that is given up after it was queued. It is set before the work ends, and is
/// then delivered as a panic is.
pub(crate) type LateError = Arc<OnceLock<Error>>;

/// One command of a graph, as the panic tracker sees it.
#[derive(Clone)]
pub(crate) struct Step {
    /// The command, if it is a launch that can panic.
    pub(crate) launch: Option<Fallible>,
    pub(crate) uses: Vec<Use>,
}

impl PendingWork {
    /// Allocates room for at least this many panic records.
    pub(super) fn new(backend: &dyn Backend, order: &mut Order, records: usize) -> Result<Self> {
        let (count, stream) = (records.max(CAPACITY) + 1, order.stream(Timeline::TRANSFER));
        let records =
            backend.allocate(count * size_of::<PanicRecord>(), MemoryKind::Device, Contents::Zeros, stream)?;
        order.finish(backend, Timeline::TRANSFER)?;
        let (entries, uses) = (Vec::with_capacity(CAPACITY), Vec::with_capacity(16 * CAPACITY));
        Ok(Self { entries, uses, records, taken: 0, fetched: vec![PanicRecord::default(); count], is_dirty: false })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether any of the work is a launch that can panic, or has been given up.
    pub(super) fn may_hold_panics(&self) -> bool {
        let is_given_up = |work: &Work| matches!(work, Work::External(error, _) if error.get().is_some());
        self.entries.iter().any(|entry| !entry.records.is_empty() || is_given_up(&entry.work))
    }

    /// Gives the address of this many zeroed records for the next entry. It waits for all work if there is no room.
    #[inline]
    pub(super) fn reserve(
        &mut self,
        count: usize,
        backend: &dyn Backend,
        order: &mut Order,
        tracker: &mut PanicTracker,
    ) -> Result<Address> {
        let is_crowded = self.entries.len() >= CAPACITY || self.uses.len() >= 15 * CAPACITY;
        if is_crowded || self.taken + count >= self.fetched.len() {
            self.make_room(count, backend, order, tracker)?;
        }
        // Work that needs none may still read one, so it gets the last, which no other stream's panic can write.
        Ok(self.address(if count == 0 { self.fetched.len() - 1 } else { self.taken }))
    }

    #[cold]
    fn make_room(
        &mut self,
        count: usize,
        backend: &dyn Backend,
        order: &mut Order,
        tracker: &mut PanicTracker,
    ) -> Result<()> {
        order.timelines().try_for_each(|timeline| order.finish(backend, timeline))?;
        self.drain(backend, order, tracker)?;
        if count >= self.fetched.len() {
            let old = std::mem::replace(self, Self::new(backend, order, count)?);
            let size = size_of_val(old.fetched.as_slice());
            // SAFETY: all work has ended.
            unsafe { backend.free(old.records, size, MemoryKind::Device, order.stream(Timeline::TRANSFER))? };
        }
        Ok(())
    }

    fn address(&self, record: usize) -> Address {
        self.records + (record * size_of::<PanicRecord>()) as Address
    }

    #[inline]
    pub(super) fn single(&mut self, launch: Option<Fallible>, uses: impl Iterator<Item = Use>) -> Work {
        let start = self.uses.len();
        self.uses.extend(uses);
        Work::Single(launch, start..self.uses.len())
    }

    pub(super) fn external(&mut self, error: LateError, uses: impl Iterator<Item = Use>) -> Work {
        let start = self.uses.len();
        self.uses.extend(uses);
        Work::External(error, start..self.uses.len())
    }

    /// Notes work that was given the `records` that were last reserved.
    #[inline]
    pub(super) fn push(&mut self, work_id: WorkId, origin: Origin, records: usize, work: Work) {
        self.entries.push(Entry { work_id, origin, records: self.taken..self.taken + records, work });
        self.taken += records;
    }

    /// Enters in the panic tracker whatever is known to have ended.
    pub(super) fn drain(&mut self, backend: &dyn Backend, order: &mut Order, tracker: &mut PanicTracker) -> Result<()> {
        let ended = self.entries.iter().filter(|entry| order.has_ended(entry.work_id) && !entry.records.is_empty());
        if let Some(span) = ended.map(|entry| entry.records.clone()).reduce(|first, last| first.start..last.end) {
            let (from, to) = (self.address(span.start), &mut self.fetched[span]);
            let (size, to) = (size_of_val(to), to.as_mut_ptr().expose_provenance() as Address);
            // SAFETY: both hold that many records, which are valid with any bits.
            unsafe { super::transfer(backend, order, Command::Copy { to, from, size })? };
        }
        for Entry { origin, records, work, .. } in self.entries.extract_if(.., |entry| order.has_ended(entry.work_id)) {
            let mut records = self.fetched[records].iter();
            self.is_dirty |= records.clone().any(|record| record.is_claimed());
            let mut enter = |launch: Option<Fallible>, uses| {
                tracker.enter(uses, origin, launch.and_then(|launch| launch.panic_in(records.next()?)));
            };
            match &work {
                Work::Single(launch, uses) => enter(*launch, &self.uses[uses.clone()]),
                Work::External(error, uses) => tracker.enter(&self.uses[uses.clone()], origin, error.get().cloned()),
                Work::Replay(steps) => steps.iter().for_each(|step| enter(step.launch, &step.uses)),
                Work::Free(buffer) => tracker.forget(*buffer),
            }
        }
        if self.entries.is_empty() {
            if self.is_dirty {
                let clear =
                    Command::Set { to: self.records, word: Word::U8(0), count: self.taken * size_of::<PanicRecord>() };
                // SAFETY: the work that had these records has ended.
                unsafe { super::transfer(backend, order, clear)? };
            }
            (self.taken, self.is_dirty) = (0, false);
            self.uses.clear();
            tracker.tidy();
        }
        Ok(())
    }
}
