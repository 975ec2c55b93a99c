//! Tells a process from the ancestors that it was forked from.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The number of forks between the first process and this one. What another generation made belongs to an ancestor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Generation(usize);

static GENERATION: AtomicUsize = AtomicUsize::new(0);

impl Generation {
    #[inline]
    pub(crate) fn current() -> Self {
        Self(GENERATION.load(Relaxed))
    }

    /// Starts the next generation, in a child that has just been forked.
    #[cfg(unix)]
    pub(crate) fn advance() {
        GENERATION.fetch_add(1, Relaxed);
    }
}
