//! Decides which call returns a kernel's panic, by the same rules on every device.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::{
    order::{StreamId, StreamKey},
    panic_queue::{Panic, PanicId, PanicQueue},
};
use crate::{Error, Result, backend::RawStream, util::Generation};

/// A device's panics, and the buffers that they have spoiled. Work is entered once it has ended, and after
/// whatever it depends on.
#[derive(Default)]
pub(crate) struct PanicTracker {
    /// The panics that the user has not had. Each is due on its own stream, and on those of the launches that panicked
    /// because of it.
    unreported: PanicQueue<StreamKey>,
    /// The unreported panics whose results another library can see, by that library's streams.
    shared: PanicQueue<RawStream>,
    /// The panics that the user has had from some other call, and that `synchronize` has yet to return.
    repeats: PanicQueue<StreamKey>,
    /// The panics that have become repeats since the tracker was last tidied.
    new_repeats: Vec<PanicId>,
    spoiled: BTreeMap<BufferId, Spoiled>,
    /// The number of times that the tracker has been tidied since `spoiled` was last swept.
    tidyings: usize,
    panic_count: u64,
    clock: u64,
}

/// The stream on which work was queued, and the time. Work is judged by what the user had heard by then, so that the
/// outcome does not depend on when the host learns that it has ended.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    stream: StreamKey,
    /// The stream's handle, if the stream is another library's.
    borrowed: Option<RawStream>,
    time: u64,
}

/// The identity of a buffer, which is never reused, unlike its address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BufferId(u64);

impl BufferId {
    pub(crate) fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// A buffer that a launch was given.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    pub(crate) buffer: BufferId,
    pub(crate) access: Access,
    /// The stream on which another library uses the buffer, if one does.
    pub(crate) shared_on: Option<RawStream>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

struct Spoiled {
    by: Arc<Panic>,
    /// Whether a launch that neither panicked nor read spoiled data has written the buffer since.
    rewritten: bool,
}

impl Spoiled {
    fn is_mended(&self) -> bool {
        self.rewritten && self.by.is_reported()
    }
}

impl PanicTracker {
    /// Tells whether no buffer is spoiled, so that entering a launch that did not panic changes nothing.
    pub(crate) fn is_clean(&self) -> bool {
        self.spoiled.is_empty()
    }

    /// Gives the origin of work that is being queued now.
    #[inline]
    pub(crate) fn origin(&mut self, stream: StreamId, borrowed: Option<RawStream>) -> Origin {
        self.clock += 1;
        Origin { stream: stream.key(), borrowed, time: self.clock }
    }

    pub(crate) fn enter(&mut self, uses: &[Use], origin: Origin, panic: Option<Error>) {
        if self.is_clean() && panic.is_none() {
            return;
        }
        let (stream, was_heard) = (origin.stream, |panic: &Panic| panic.was_reported_before(origin.time));
        let written = || uses.iter().filter(|used| used.access == Access::Write).map(|used| used.buffer);
        // Whoever writes a buffer after hearing of its panic is starting afresh.
        for buffer in written() {
            if self.spoiled.get(&buffer).is_some_and(|spoiled| was_heard(&spoiled.by)) {
                self.spoiled.remove(&buffer);
            }
        }

        let spoiled = |buffer| self.spoiled.get(&buffer).filter(|it| !(it.rewritten && was_heard(&it.by)));
        let inherited = uses.iter().filter_map(|used| Some((used.access, &spoiled(used.buffer)?.by)));
        let sound = panic.is_none() && inherited.clone().all(|(access, _)| access == Access::Write);
        let inherited = inherited.map(|(_, by)| by).min_by_key(|by| was_heard(by)).cloned();
        let cause = match (inherited, panic) {
            // A panic on spoiled data is a consequence, and would bury its cause.
            (Some(earlier), Some(_)) if !was_heard(&earlier) => {
                for queue in [&mut self.unreported, &mut self.repeats] {
                    if !queue.streams(earlier.id).is_empty() {
                        queue.add(&earlier, stream);
                    }
                }
                earlier
            }
            (_, Some(error)) => self.add(error, origin),
            (Some(earlier), None) => earlier,
            (None, None) => return,
        };
        if !cause.is_reported() {
            let outputs = uses.iter().filter(|used| used.access == Access::Write).filter_map(|used| used.shared_on);
            outputs.chain(origin.borrowed).for_each(|stream| self.shared.add(&cause, stream));
        }
        for buffer in written() {
            match self.spoiled.get_mut(&buffer) {
                Some(spoiled) => spoiled.rewritten = sound,
                None => _ = self.spoiled.insert(buffer, Spoiled { by: cause.clone(), rewritten: false }),
            }
        }
    }

    fn add(&mut self, error: Error, origin: Origin) -> Arc<Panic> {
        self.panic_count += 1;
        let panic = Arc::new(Panic::new(PanicId { queued_at: origin.time, serial: self.panic_count }, error));
        self.unreported.add(&panic, origin.stream);
        panic
    }

    /// Hands the user a panic, if there is one.
    fn report(&mut self, panic: Option<Arc<Panic>>) -> Result<()> {
        let Some(panic) = panic else { return Ok(()) };
        if !panic.is_reported() {
            panic.mark_reported(self.clock);
            self.shared.remove(panic.id);
            self.unreported.remove(panic.id).into_iter().for_each(|stream| self.repeats.add(&panic, stream));
            self.new_repeats.push(panic.id);
        }
        Err(panic.error.clone())
    }

    /// Drops what can no longer matter, since a program may never synchronize. All work so far has been entered.
    pub(crate) fn tidy(&mut self) {
        // A sweep costs a step for each buffer, so it is spread over as many calls.
        self.tidyings += 1;
        if self.tidyings >= self.spoiled.len() {
            self.spoiled.retain(|_, spoiled| !spoiled.is_mended());
            self.tidyings = 0;
        }
        // Of the repeats, only a stream's first can still be returned.
        while let Some(id) = self.new_repeats.pop() {
            let streams = self.repeats.streams(id);
            let first = streams.first().and_then(|&stream| self.repeats.oldest(Some(stream)));
            if first.is_some_and(|first| first.id != id && self.repeats.streams(first.id) == streams) {
                self.repeats.remove(id);
            }
        }
    }

    /// Gives the result of `synchronize`, for one stream or for all. The oldest unreported panic comes first, and the
    /// panics that reads have already returned are then discarded.
    pub(crate) fn report_next(&mut self, stream: Option<StreamId>, borrowed: Option<RawStream>) -> Result<()> {
        let stream = stream.map(StreamId::key);
        let news = self.unreported.oldest(stream).or_else(|| self.shared.oldest(Some(borrowed?)));
        let result = self.report(news.or_else(|| self.repeats.oldest(stream)));
        while let Some(repeat) = self.repeats.oldest(stream) {
            self.repeats.remove(repeat.id);
        }
        result
    }

    /// Returns the oldest unreported panic whose results another library can see on this stream of its own.
    pub(crate) fn report_shared(&mut self, stream: Option<RawStream>) -> Result<()> {
        self.report(stream.and_then(|stream| self.shared.oldest(Some(stream))))
    }

    pub(crate) fn check_read(&mut self, buffer: BufferId) -> Result<()> {
        self.report(self.spoiled.get(&buffer).filter(|spoiled| !spoiled.is_mended()).map(|spoiled| spoiled.by.clone()))
    }

    pub(crate) fn check_unreported(&mut self, buffer: BufferId) -> Result<()> {
        self.report(self.unreported_in(buffer))
    }

    /// Finds the panic that has spoiled a buffer, unless the user has had it.
    pub(super) fn unreported_in(&self, buffer: BufferId) -> Option<Arc<Panic>> {
        self.spoiled.get(&buffer).map(|spoiled| &spoiled.by).filter(|panic| !panic.is_reported()).cloned()
    }

    /// Lists the panics of this process that the user has not had, oldest first.
    pub(super) fn unreported(&self) -> impl Iterator<Item = &Error> {
        self.unreported.iter().filter(|panic| panic.generation == Generation::current()).map(|panic| &panic.error)
    }

    pub(crate) fn forget(&mut self, buffer: BufferId) {
        self.spoiled.remove(&buffer);
    }
}
