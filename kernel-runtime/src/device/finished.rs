//! Waiting for a stream's work without blocking.

use std::{
    fmt,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
    thread,
};

use crate::{Device, Event, Result, engine::StreamId, error::Cause, submit::Target, util::lock};

/// A `synchronize` that can be `.await`ed on any executor. It waits for the work that was queued before it was made.
///
/// Dropping it cancels only the wait: the work goes on, and a panic stays for the next `synchronize`.
#[must_use = "it does nothing unless it is awaited"]
pub struct Finished {
    device: Device,
    /// The stream to wait for, or `None` for all of the device's.
    stream: Option<StreamId>,
    watch: Result<Arc<Watch>>,
}

struct Watch {
    events: Vec<Event>,
    waiter: Mutex<Waiter>,
}

/// The state of the thread that waits for the events. A thread is needed since a driver calls nothing back once its
/// context has failed.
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
