//! Who receives a kernel's panic: the same rules on every device.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::order::StreamId;
use crate::{Error, Result};

/// A device's panics, and the buffers that they have spoiled. Work is entered once it has ended, and after
/// whatever it depends on.
#[derive(Default)]
pub(crate) struct Ledger {
    /// What `synchronize` has yet to return, oldest first.
    pending: VecDeque<Pending>,
    spoiled: BTreeMap<BufferId, Spoiled>,
    clock: u64,
}

/// Where and when work was queued. It is judged by what the user had heard by then, so that the outcome does not depend
/// on when the host learns that it has ended.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    stream: StreamId,
    time: u64,
}

struct Pending {
    panic: Arc<Panic>,
    queued_at: u64,
    /// Its own, and those of the launches that panicked because of it.
    streams: Vec<StreamId>,
}

/// Never reused, unlike an address.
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
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

struct Panic {
    error: Error,
    /// The time when the user first had it, from a read or from `synchronize`, or else [`NEVER`].
    reported_at: AtomicU64,
}

const NEVER: u64 = u64::MAX;

impl Panic {
    fn is_reported(&self) -> bool {
        self.was_reported_before(NEVER)
    }

    fn was_reported_before(&self, time: u64) -> bool {
        self.reported_at.load(Relaxed) < time
    }

    fn report(&self, now: u64) -> Result<()> {
        self.reported_at.fetch_min(now, Relaxed);
        Err(self.error.clone())
    }
}

struct Spoiled {
    by: Arc<Panic>,
    /// Whether a sound launch has written the buffer since.
    rewritten: bool,
}

impl Spoiled {
    fn is_mended(&self) -> bool {
        self.rewritten && self.by.is_reported()
    }
}

impl Ledger {
    /// If so, entering a launch that did not panic changes nothing.
    pub(crate) fn is_clean(&self) -> bool {
        self.spoiled.is_empty()
    }

    /// For work that is being queued.
    #[inline]
    pub(crate) fn origin(&mut self, stream: StreamId) -> Origin {
        self.clock += 1;
        Origin { stream, time: self.clock }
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
                let pending = self.pending.iter_mut().find(|pending| Arc::ptr_eq(&pending.panic, &earlier));
                pending.filter(|it| !it.streams.contains(&stream)).into_iter().for_each(|it| it.streams.push(stream));
                earlier
            }
            (_, Some(error)) => self.add(error, origin),
            (Some(earlier), None) => earlier,
            (None, None) => return,
        };
        for buffer in written() {
            match self.spoiled.get_mut(&buffer) {
                Some(spoiled) => spoiled.rewritten = sound,
                None => _ = self.spoiled.insert(buffer, Spoiled { by: cause.clone(), rewritten: false }),
            }
        }
    }

    fn add(&mut self, error: Error, Origin { stream, time }: Origin) -> Arc<Panic> {
        let panic = Arc::new(Panic { error, reported_at: AtomicU64::new(NEVER) });
        let place = self.pending.partition_point(|pending| pending.queued_at <= time);
        self.pending.insert(place, Pending { panic: panic.clone(), queued_at: time, streams: vec![stream] });
        panic
    }

    /// Drops what can no longer matter, since a program may never synchronize. All work so far has been entered.
    pub(crate) fn tidy(&mut self) {
        self.spoiled.retain(|_, spoiled| !spoiled.is_mended());
        // Of those that reads have reported, only a stream's first can still be returned.
        let mut seen = Vec::new();
        self.pending.retain(|Pending { panic, streams, .. }| {
            let is_repeat = panic.is_reported() && seen.contains(streams);
            seen.extend((panic.is_reported() && !is_repeat).then(|| streams.clone()));
            !is_repeat
        });
    }

    /// The result of `synchronize`, for one stream or for all. A panic that is news goes first, and those that are not
    /// never queue up behind it.
    pub(crate) fn report_next(&mut self, stream: Option<StreamId>) -> Result<()> {
        let is_asked = |pending: &Pending| stream.is_none_or(|stream| pending.streams.contains(&stream));
        let next = self.pending.iter().filter(|it| is_asked(it)).min_by_key(|pending| pending.panic.is_reported());
        let result = next.map_or(Ok(()), |pending| pending.panic.report(self.clock));
        self.pending.retain(|pending| !(is_asked(pending) && pending.panic.is_reported()));
        result
    }

    pub(crate) fn check_read(&self, buffer: BufferId) -> Result<()> {
        self.spoiled
            .get(&buffer)
            .filter(|spoiled| !spoiled.is_mended())
            .map_or(Ok(()), |spoiled| spoiled.by.report(self.clock))
    }

    pub(crate) fn check_unreported(&self, buffer: BufferId) -> Result<()> {
        self.spoiled
            .get(&buffer)
            .filter(|spoiled| !spoiled.by.is_reported())
            .map_or(Ok(()), |spoiled| spoiled.by.report(self.clock))
    }

    pub(crate) fn forget(&mut self, buffer: BufferId) {
        self.spoiled.remove(&buffer);
    }
}
