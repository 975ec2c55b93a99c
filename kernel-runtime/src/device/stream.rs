//! Queues of work on a device.

use std::{fmt, sync::Arc, time::Duration};

use crate::{
    Arg, ArgMut, Buffer, Device, Element, Event, Finished, Graph, Result,
    engine::{Lease, Timeline},
    memory::copy,
    submit::{Recorder, Sealed, Target},
};

/// A queue whose work runs in order, and may overlap with that of other streams. [`Device::stream`] makes one.
///
/// Work that writes a buffer is ordered against all other work on that buffer, whatever its stream. Work that is queued
/// still runs after its stream is dropped.
#[derive(Clone)]
pub struct Stream {
    device: Device,
    pub(crate) lease: Arc<Lease>,
    /// The recording that this stream's work joins. Only the stream that [`record`](Self::record) lends has one.
    recorder: Option<Arc<Recorder>>,
}

impl Stream {
    pub(crate) fn new(device: &Device) -> Result<Self> {
        Ok(Self { device: device.clone(), lease: Arc::new(device.engine.lease()?), recorder: None })
    }

    /// Adopts another library's `CUstream` or `hipStream_t`, so that its work and ours run in the order in which they
    /// are queued.
    ///
    /// 0 is the default stream, and so is 1, which stands for that in CUDA and DLPack. Work for 2, the per-thread
    /// default stream, goes there too, since the two are ordered with each other. On the CPU the handle is ignored.
    /// `keeper` is dropped once the stream is idle and unused, when another is adopted. It can be `()` for a stream
    /// that is never destroyed, as PyTorch's are not.
    ///
    /// Once a launch on it has panicked, the next call that would queue work on it returns that panic instead. While
    /// the library captures it into a graph, such calls are refused.
    ///
    /// # Errors
    /// If the device has failed.
    ///
    /// # Safety
    /// `handle` is a stream of this device's context, and lasts as long as `keeper`. No other thread starts to capture
    /// it during a call that queues work here.
    pub unsafe fn from_raw(device: &Device, handle: usize, keeper: impl Send + Sync + 'static) -> Result<Self> {
        let mut lease = match device.engine.stream_standing_for(handle) {
            // SAFETY: the caller's promise.
            raw if raw.0 != 0 && device.is_gpu() => unsafe { device.engine.adopt(raw, Arc::new(keeper))? },
            _ => device.engine.retain(Timeline::DEFAULT),
        };
        lease.id = lease.id.as_borrowed();
        Ok(Self { device: device.clone(), lease: Arc::new(lease), recorder: None })
    }

    /// The device that this stream belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Waits for the work that has been queued on this stream.
    ///
    /// # Errors
    /// If one of its kernels panicked. Each panic is returned once, and the stream stays usable.
    pub fn synchronize(&self) -> Result<()> {
        self.target().refuse_recording("`synchronize`")?;
        self.device().engine.synchronize(Some(self.lease.id))
    }

    /// Gives a future, for any executor, that waits as [`synchronize`](Self::synchronize) does.
    pub fn finished(&self) -> Finished {
        Finished::new(self.target(), Some(self.lease.id))
    }

    /// Allocates a buffer of `len` zeroed elements, in order with this stream's work and not with the device's own.
    ///
    /// # Errors
    /// If the device has no room for it.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeros(self.target(), len)
    }

    /// Queues the setting of every element of `to` on this stream.
    ///
    /// # Errors
    /// If the memory is another device's.
    pub fn fill<T: Element>(&self, to: &mut (impl ArgMut<T> + ?Sized), value: T) -> Result<()> {
        copy::fill(Some(self.target()), to, value)
    }

    /// Queues a copy on this stream, as [`Buffer::copy_from`] does. Either side may be the host's.
    ///
    /// # Errors
    /// If the lengths differ, or neither side is this device's.
    pub fn copy<T: Element>(&self, to: &mut (impl ArgMut<T> + ?Sized), from: &(impl Arg<T> + ?Sized)) -> Result<()> {
        copy::copy(Some(self.target()), to, from)
    }

    /// A mark after the work so far.
    ///
    /// # Errors
    /// If a graph is being recorded.
    pub fn event(&self) -> Result<Event> {
        self.target().event()
    }

    /// Holds back this stream's later work until the event has passed. Buffers need no such help.
    ///
    /// # Errors
    /// If the event is another device's, or a graph is being recorded.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.target().refuse_recording("`wait_for`")?;
        event.hold(self.device(), self.lease.id.timeline)
    }

    /// Waits for the work that `work` queues on this stream, and gives the time that it took by the device's own clock.
    ///
    /// # Errors
    /// If `work` fails, or one of the stream's kernels panicked.
    pub fn time(&self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<Duration> {
        let start = self.event()?;
        work(self)?;
        let end = self.event()?;
        self.synchronize()?;
        end.since(&start)
    }

    /// Records the launches, copies and fills that `work` makes on this device, without running them.
    ///
    /// # Errors
    /// If `work` fails. Whatever would wait for the recorded work, such as `to_vec`, fails inside it.
    pub fn record(&self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<Graph> {
        Graph::record(self, |recorder| work(&Self { recorder: Some(recorder), ..self.clone() }))
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({})", self.device())
    }
}

impl Sealed for Stream {
    #[inline]
    fn target(&self) -> Target<'_> {
        Target { device: self.device(), stream: self.lease.id, recorder: self.recorder.as_ref() }
    }
}
