//! Marks in a stream's work, for waiting and timing.

use std::{fmt, time::Duration};

use super::{Device, Progress, Timeline};
use crate::{
    Result,
    backend::{EventPurpose, RawEvent},
};

/// A mark after some of a stream's work, made by [`Stream::event`](crate::Stream::event). It reports no panics.
pub struct Event {
    device: Device,
    pub(crate) raw: RawEvent,
    pub(crate) progress: Progress,
}

impl Event {
    pub(crate) fn new(device: &Device, timeline: Timeline) -> Result<Self> {
        let raw = device.engine.backend.new_event(EventPurpose::Timing)?;
        let mut event = Self { device: device.clone(), raw, progress: Progress::default() };
        event.progress = device.engine.record(raw, timeline)?;
        Ok(event)
    }

    /// Whether the work before this event has ended.
    ///
    /// # Errors
    /// If the device has failed.
    pub fn has_passed(&self) -> Result<bool> {
        self.device.engine.backend.has_passed(self.raw)
    }

    /// Waits until the work before this event has ended.
    ///
    /// # Errors
    /// If the device has failed.
    pub fn wait(&self) -> Result<()> {
        self.device.engine.backend.wait_for(self.raw)
    }

    /// Waits for this event and `start`, and gives the time between them by the device's own clock, or zero if this
    /// event passed first.
    ///
    /// # Errors
    /// If they are different devices'.
    pub fn since(&self, start: &Event) -> Result<Duration> {
        start.check_device(&self.device)?;
        start.wait()?;
        self.wait()?;
        self.device.engine.backend.elapsed(start.raw, self.raw)
    }

    pub(crate) fn hold(&self, device: &Device, timeline: Timeline) -> Result<()> {
        self.check_device(device)?;
        device.engine.hold(timeline, self.raw, &self.progress)
    }

    fn check_device(&self, device: &Device) -> Result<()> {
        device.check_owns("event", &self.device)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.device.engine.backend.drop_event(self.raw);
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({})", self.device)
    }
}
