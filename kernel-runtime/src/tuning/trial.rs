//! The timing of one real launch, for which the host never waits.

use std::{sync::mpsc::Sender, time::Duration};

use crate::{
    Result,
    backend::{Backend, EventPurpose, RawEvent},
};

/// A launch that is to be timed. If it is dropped before it has been [queued](Self::queued), its search never hears of it.
pub(crate) struct Trial {
    pub(super) stopwatch: Stopwatch,
    pub(super) search: Sender<Stopwatch>,
}

impl Trial {
    /// Gives the events to record before and after the launch.
    pub(crate) fn events(&self) -> [RawEvent; 2] {
        self.stopwatch.events
    }

    /// Hands the events to the search, once they have been recorded.
    pub(crate) fn queued(self) {
        // Another thread may have ended the search meanwhile.
        let _ = self.search.send(self.stopwatch);
    }
}

/// The two events around a trial.
pub(super) struct Stopwatch {
    backend: &'static dyn Backend,
    events: [RawEvent; 2],
    /// The candidate's position in its search.
    pub(super) candidate: usize,
    /// The threads of the class's first launch, divided by those of this one.
    scale: f64,
}

impl Stopwatch {
    pub(super) fn new(backend: &'static dyn Backend, candidate: usize, scale: f64) -> Result<Self> {
        let start = backend.new_event(EventPurpose::Timing)?;
        let end = backend.new_event(EventPurpose::Timing).inspect_err(|_| backend.drop_event(start))?;
        Ok(Self { backend, events: [start, end], candidate, scale })
    }

    /// Gives the launch's scaled time, if it has ended.
    pub(super) fn read(&self) -> Result<Option<Duration>> {
        let [start, end] = self.events;
        let time = self.backend.has_passed(end)?.then(|| self.backend.elapsed(start, end)).transpose()?;
        Ok(time.map(|time| time.mul_f64(self.scale)))
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        self.events.into_iter().for_each(|event| self.backend.drop_event(event));
    }
}
