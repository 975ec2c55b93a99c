//! Panics in the order of their launches, which can be looked up by stream.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::{Error, util::Generation};

/// A panic's place in the order of launches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PanicId {
    pub(super) queued_at: u64,
    /// A number that tells apart the launches of one replay, which are queued together.
    pub(super) serial: u64,
}

impl PanicId {
    const FIRST: Self = Self { queued_at: 0, serial: 0 };
}

/// One launch's panic, which every buffer that it has spoiled refers to.
pub(super) struct Panic {
    pub(super) id: PanicId,
    pub(super) error: Error,
    /// The process that the panic happened in.
    pub(super) generation: Generation,
    /// The time when the panic was first returned to the user, or else [`NEVER`].
    reported_at: AtomicU64,
}

const NEVER: u64 = u64::MAX;

impl Panic {
    pub(super) fn new(id: PanicId, error: Error) -> Self {
        Self { id, error, generation: Generation::current(), reported_at: AtomicU64::new(NEVER) }
    }

    pub(super) fn is_reported(&self) -> bool {
        self.was_reported_before(NEVER)
    }

    pub(super) fn was_reported_before(&self, time: u64) -> bool {
        self.reported_at.load(Relaxed) < time
    }

    pub(super) fn mark_reported(&self, now: u64) {
        self.reported_at.fetch_min(now, Relaxed);
    }
}

/// A set of panics, each of which is due on some streams. No operation's cost grows with more than the log of their
/// number.
pub(super) struct PanicQueue<S> {
    panics: BTreeMap<PanicId, (Arc<Panic>, Vec<S>)>,
    by_stream: BTreeSet<(S, PanicId)>,
}

impl<S> Default for PanicQueue<S> {
    fn default() -> Self {
        Self { panics: BTreeMap::new(), by_stream: BTreeSet::new() }
    }
}

impl<S: Copy + Ord> PanicQueue<S> {
    /// Adds the panic if it is new, and makes it due on this stream too.
    pub(super) fn add(&mut self, panic: &Arc<Panic>, stream: S) {
        if self.by_stream.insert((stream, panic.id)) {
            self.panics.entry(panic.id).or_insert_with(|| (panic.clone(), Vec::new())).1.push(stream);
        }
    }

    /// Removes a panic, and gives the streams on which it was due.
    pub(super) fn remove(&mut self, id: PanicId) -> Vec<S> {
        let streams = self.panics.remove(&id).map(|(_, streams)| streams).unwrap_or_default();
        streams.iter().for_each(|&stream| _ = self.by_stream.remove(&(stream, id)));
        streams
    }

    /// Gives the streams on which a panic is due, which are none if it is not here.
    pub(super) fn streams(&self, id: PanicId) -> &[S] {
        self.panics.get(&id).map_or(&[], |(_, streams)| streams)
    }

    /// Finds the oldest panic that is due on this stream, or on any.
    pub(super) fn oldest(&self, stream: Option<S>) -> Option<Arc<Panic>> {
        let Some(stream) = stream else { return self.iter().next().cloned() };
        let (_, id) = self.by_stream.range((stream, PanicId::FIRST)..).next().filter(|it| it.0 == stream)?;
        Some(self.panics[id].0.clone())
    }

    /// Lists the panics, oldest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Arc<Panic>> {
        self.panics.values().map(|(panic, _)| panic)
    }
}
