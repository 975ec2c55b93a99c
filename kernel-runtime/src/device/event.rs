//! Marks in a stream's work, and waiting for them without blocking.

use std::{
    fmt,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
    thread,
    time::Duration,
};

use crate::{
    Device, Result,
    backend::{EventPurpose, RawEvent, lock},
    device::stream::Target,
    engine::{Progress, StreamId, Timeline},
    error::Cause,
};

/// A mark after some of a stream's work, made by [`Stream::event`](crate::Stream::event). It reports no panics.
pub struct Event {
    device: Device,
    pub(crate) raw: RawEvent,
    progress: Progress,
}

impl Event {
    pub(crate) fn new(device: &Device, timeline: Timeline) -> Result<Self> {
        let raw = device.engine.backend.new_event(EventPurpose::Timing)?;
        let mut event = Self { device: device.clone(), raw, progress: Progress::default() };
        event.progress = device.engine.record(raw, timeline)?;
        Ok(event)
    }

    /// Whether the work before it has ended.
    ///
    /// # Errors
    /// If the device has failed.
    pub fn has_passed(&self) -> Result<bool> {
        self.device.engine.backend.has_passed(self.raw)
    }

    /// Waits until the work before it has ended.
    ///
    /// # Errors
    /// If the device has failed.
    pub fn wait(&self) -> Result<()> {
        self.device.engine.backend.wait_for(self.raw)
    }

    /// Waits for both, and gives the time between them by the device's own clock, or zero if this one passed first.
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

/// A `synchronize` that can be `.await`ed on any executor. It waits for the work that was queued before it was made.
///
/// Dropping it cancels only the wait: the work goes on, and a panic stays for the next `synchronize`.
#[must_use = "it does nothing unless it is awaited"]
pub struct Finished {
    device: Device,
    /// `None` for all of them.
    stream: Option<StreamId>,
    watch: Result<Arc<Watch>>,
}

struct Watch {
    events: Vec<Event>,
    waiter: Mutex<Waiter>,
}

/// A thread waits for the events, since a driver calls nothing back once its context has failed.
enum Waiter {
    NotStarted,
    WillWake(Waker),
    Ended(Result<()>),
}

impl Finished {
    pub(crate) fn new(target: Target<'_>, stream: Option<StreamId>) -> Self {
        let (device, timelines) = (target.device, stream.map(|stream| vec![stream.timeline]));
        let watch = target.refuse_recording("`finished`").and_then(|()| {
            let events = timelines
                .unwrap_or_else(|| device.engine.timelines())
                .into_iter()
                .map(|timeline| Event::new(device, timeline));
            Ok(Arc::new(Watch { events: events.collect::<Result<_>>()?, waiter: Mutex::new(Waiter::NotStarted) }))
        });
        Self { device: device.clone(), stream, watch }
    }
}

impl Future for Finished {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let watch = self.watch.clone()?;
        let mut waiter = lock(&watch.waiter);
        match &mut *waiter {
            Waiter::Ended(result) => result.clone()?,
            Waiter::WillWake(waker) => {
                waker.clone_from(context.waker());
                return Poll::Pending;
            }
            Waiter::NotStarted if watch.events.iter().all(|event| matches!(event.has_passed(), Ok(true))) => {}
            Waiter::NotStarted => {
                let watch = watch.clone();
                thread::Builder::new()
                    .spawn(move || watch.wait_and_wake())
                    .map_err(|cause| Cause::NoThread { cause })?;
                *waiter = Waiter::WillWake(context.waker().clone());
                return Poll::Pending;
            }
        }
        Poll::Ready(self.device.engine.report(watch.events.iter().map(|event| &event.progress), self.stream))
    }
}

impl Watch {
    fn wait_and_wake(&self) {
        let ended = Waiter::Ended(self.events.iter().try_for_each(Event::wait));
        let before = std::mem::replace(&mut *lock(&self.waiter), ended);
        if let Waiter::WillWake(waker) = before {
            waker.wake();
        }
    }
}

impl fmt::Debug for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Finished({})", self.device)
    }
}
