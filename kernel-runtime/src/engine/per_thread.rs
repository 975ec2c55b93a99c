//! Orders the legacy default stream, which stands for the per-thread default streams, against the calling thread's own.
//!
//! CUDA orders kernels and copies between the two by itself, but not events, and not a wait by the host.

use std::{cell::RefCell, ptr, thread};

use super::{
    Engine,
    order::{Order, Timeline},
};
use crate::{
    Result,
    backend::{Backend, RawStream},
};

/// The handle that means the calling thread's own default stream.
const PER_THREAD: RawStream = RawStream(2);
/// A second handle for the legacy default stream.
const LEGACY: RawStream = RawStream(1);

impl Engine {
    /// Gives the stream on which to queue work that must be ordered with another library's, on the stream with this
    /// handle.
    ///
    /// Work on the legacy default stream follows all earlier work on each thread's own default stream, and comes before
    /// all later work there. So it can stand for them, on whichever thread it is used.
    pub(crate) fn stream_standing_for(&'static self, handle: usize) -> RawStream {
        let stream = RawStream(handle);
        if stream == PER_THREAD {
            self.lock().order.has_per_thread_work = true;
            self.finish_before_thread_ends();
        }
        if stream == LEGACY || stream == PER_THREAD { self.backend.default_stream() } else { stream }
    }

    /// Has the calling thread wait for its default stream before it ends, as NVIDIA's driver would. The driver's own
    /// wait never ends if a `cuMemFreeAsync` on that stream is queued behind a kernel.
    fn finish_before_thread_ends(&'static self) {
        struct Engines(Vec<&'static Engine>);

        impl Drop for Engines {
            fn drop(&mut self) {
                for engine in &self.0 {
                    // A lost device gives its error to its next user.
                    let _ = engine.backend.synchronize(PER_THREAD);
                }
            }
        }

        thread_local!(static USED: RefCell<Engines> = const { RefCell::new(Engines(Vec::new())) });
        // The driver does not wait for the main thread, and `exit.rs` waits only for a while.
        let _ = USED.try_with(|used| {
            let Engines(used) = &mut *used.borrow_mut();
            if !used.iter().any(|&engine| ptr::eq(engine, self)) && thread::current().name() != Some("main") {
                used.push(self);
            }
        });
    }
}

impl Order {
    /// Has the timeline follow the per-thread work that it stands for.
    pub(super) fn join_per_thread_work(&self, backend: &dyn Backend, timeline: Timeline) -> Result<()> {
        self.hand_over(backend, timeline, PER_THREAD, self.stream(timeline))
    }

    /// Has a wait for this thread's own default stream include the timeline's work so far.
    pub(super) fn lead_per_thread_work(&self, backend: &dyn Backend, timeline: Timeline) -> Result<()> {
        self.hand_over(backend, timeline, self.stream(timeline), PER_THREAD)
    }

    fn hand_over(&self, backend: &dyn Backend, timeline: Timeline, from: RawStream, to: RawStream) -> Result<()> {
        if !self.has_per_thread_work || timeline != Timeline::DEFAULT {
            return Ok(());
        }
        backend.record(self.event(timeline), from)?;
        backend.stream_wait(to, self.event(timeline))
    }
}
