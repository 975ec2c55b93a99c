//! Who receives a kernel's panic: the same rules on every device.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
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
}

struct Pending {
    panic: Arc<Panic>,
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
    /// Whether the user has had it, from a read or from `synchronize`.
    reported: AtomicBool,
}

impl Panic {
    fn is_reported(&self) -> bool {
        self.reported.load(Relaxed)
    }

    fn report(&self) -> Result<()> {
        self.reported.store(true, Relaxed);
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

    pub(crate) fn enter(&mut self, uses: &[Use], stream: StreamId, panic: Option<Error>) {
        if self.is_clean() && panic.is_none() {
            return;
        }
        let written = || uses.iter().filter(|used| used.access == Access::Write).map(|used| used.buffer);
        // Whoever writes a buffer after hearing of its panic is starting afresh.
        for used in uses {
            let afresh = |spoiled: &Spoiled| used.access == Access::Write && spoiled.by.is_reported();
            if self.spoiled.get(&used.buffer).is_some_and(|spoiled| spoiled.is_mended() || afresh(spoiled)) {
                self.spoiled.remove(&used.buffer);
            }
        }

        let inherited = uses.iter().filter_map(|used| Some((used.access, &self.spoiled.get(&used.buffer)?.by)));
        let sound = panic.is_none() && inherited.clone().all(|(access, _)| access == Access::Write);
        let inherited = inherited.map(|(_, by)| by).min_by_key(|by| by.is_reported()).cloned();
        let cause = match (inherited, panic) {
            // A panic on spoiled data is a consequence, and would bury its cause.
            (Some(earlier), Some(_)) if !earlier.is_reported() => {
                let pending = self.pending.iter_mut().find(|pending| Arc::ptr_eq(&pending.panic, &earlier));
                pending.filter(|it| !it.streams.contains(&stream)).into_iter().for_each(|it| it.streams.push(stream));
                earlier
            }
            (_, Some(error)) => self.add(error, stream),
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

    fn add(&mut self, error: Error, stream: StreamId) -> Arc<Panic> {
        // Of those that reads have reported, only a stream's first can still be returned, and a program may never
        // synchronize.
        let is_old = |pending: &Pending| pending.streams == [stream] && pending.panic.is_reported();
        if self.pending.back().is_some_and(is_old) && self.pending.iter().rev().skip(1).any(is_old) {
            self.pending.pop_back();
        }
        let panic = Arc::new(Panic { error, reported: AtomicBool::new(false) });
        self.pending.push_back(Pending { panic: panic.clone(), streams: vec![stream] });
        panic
    }

    /// The result of `synchronize`, for one stream or for all. A panic that is news goes first, and those that are not
    /// never queue up behind it.
    pub(crate) fn report_next(&mut self, stream: Option<StreamId>) -> Result<()> {
        let is_asked = |pending: &Pending| stream.is_none_or(|stream| pending.streams.contains(&stream));
        let next = self.pending.iter().filter(|it| is_asked(it)).min_by_key(|pending| pending.panic.is_reported());
        let result = next.map_or(Ok(()), |pending| pending.panic.report());
        self.pending.retain(|pending| !(is_asked(pending) && pending.panic.is_reported()));
        result
    }

    pub(crate) fn check_read(&self, buffer: BufferId) -> Result<()> {
        self.spoiled.get(&buffer).filter(|spoiled| !spoiled.is_mended()).map_or(Ok(()), |spoiled| spoiled.by.report())
    }

    pub(crate) fn check_unreported(&self, buffer: BufferId) -> Result<()> {
        self.spoiled
            .get(&buffer)
            .filter(|spoiled| !spoiled.by.is_reported())
            .map_or(Ok(()), |spoiled| spoiled.by.report())
    }

    pub(crate) fn forget(&mut self, buffer: BufferId) {
        self.spoiled.remove(&buffer);
    }
}
