//! Queues of work on a device.

use std::{fmt, ops::Deref, sync::Arc, time::Duration};

use crate::{
    Arg, ArgMut, Buffer, Device, Element, Event, Finished, Graph, Result,
    backend::Command,
    engine::{Access, Allocation, Lease, Recorded, StreamId, Timeline},
    error::Cause,
    launch::graph::Recorder,
    memory::copy,
};

/// A queue whose work runs in order, and may overlap with that of other streams. [`Device::stream`] makes one.
///
/// Work that writes a buffer is ordered against all other work on that buffer, whatever its stream. Work that is queued
/// still runs after its stream is dropped.
#[derive(Clone)]
pub struct Stream {
    device: Device,
    pub(crate) lease: Arc<Lease>,
    /// In the stream that [`record`](Self::record) lends.
    recorder: Option<Arc<Recorder>>,
}

impl Stream {
    pub(crate) fn new(device: &Device) -> Result<Self> {
        Ok(Self { device: device.clone(), lease: Arc::new(device.engine.lease()?), recorder: None })
    }

    /// Another library's `CUstream` or `hipStream_t`, so that its work and ours run in the order in which they are queued.
    ///
    /// 0 is the default stream, and so is 1, which stands for that in CUDA and DLPack. Work for 2, the per-thread default
    /// stream, goes there too, since the two are ordered with each other. On the CPU the handle is ignored.
    /// `keeper` is dropped once the stream is idle and unused, when another is adopted. It can be `()` for a stream that
    /// is never destroyed, as PyTorch's are not.
    ///
    /// Once a launch on it has panicked, the next call that would queue work on it returns that panic instead. While the
    /// library captures it into a graph, such calls are refused.
    ///
    /// # Errors
    /// If the device has failed.
    ///
    /// # Safety
    /// It is a stream of this device's context, and lasts as long as `keeper`. No other thread starts to capture it
    /// during a call that queues work here.
    pub unsafe fn from_raw(device: &Device, handle: usize, keeper: impl Send + Sync + 'static) -> Result<Self> {
        let mut lease = match device.engine.stream_standing_for(handle) {
            // SAFETY: the caller's promise.
            raw if raw.0 != 0 && device.is_gpu() => unsafe { device.engine.adopt(raw, Arc::new(keeper))? },
            _ => device.engine.retain(Timeline::DEFAULT),
        };
        lease.id = lease.id.as_borrowed();
        Ok(Self { device: device.clone(), lease: Arc::new(lease), recorder: None })
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Waits for the work that has been queued on it.
    ///
    /// # Errors
    /// If one of its kernels panicked. Each panic is returned once, and the stream stays usable.
    pub fn synchronize(&self) -> Result<()> {
        self.target().refuse_recording("`synchronize`")?;
        self.device().engine.synchronize(Some(self.lease.id))
    }

    /// [`synchronize`](Self::synchronize) as a future, for any executor.
    pub fn finished(&self) -> Finished {
        Finished::new(self.target(), Some(self.lease.id))
    }

    /// As [`Device::zeros`], but ordered with this stream's work and not with the device's own.
    ///
    /// # Errors
    /// If the device has no room for it.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeros(self.target(), len)
    }

    /// As [`Buffer::fill`], on this stream.
    ///
    /// # Errors
    /// If the memory is another device's.
    pub fn fill<T: Element>(&self, to: &mut (impl ArgMut<T> + ?Sized), value: T) -> Result<()> {
        copy::fill(Some(self.target()), to, value)
    }

    /// As [`Buffer::copy_from`], on this stream. Either side may be the host's.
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

    /// How long the work that `work` queues on this stream takes, by the device's own clock. It waits for that work.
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

/// Where work can be queued: a [`Device`], which has a stream of its own, or a [`Stream`].
#[diagnostic::on_unimplemented(message = "work cannot be queued on `{Self}`", note = "pass a `&Device` or a `&Stream`")]
pub trait Queue: Sealed {
    /// The device that runs its work.
    fn device(&self) -> &Device {
        self.target().device
    }

    /// As [`Stream::zeros`].
    ///
    /// # Errors
    /// If the device has no room for it.
    fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeros(self.target(), len)
    }

    /// A buffer whose elements are valid but unspecified, which saves a GPU the time to clear it.
    ///
    /// # Errors
    /// If the device has no room for it.
    fn scratch<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::scratch(self.target(), len)
    }

    /// As [`Stream::fill`].
    ///
    /// # Errors
    /// In the same cases.
    fn fill<T: Element>(&self, to: &mut (impl ArgMut<T> + ?Sized), value: T) -> Result<()> {
        copy::fill(Some(self.target()), to, value)
    }

    /// As [`Stream::copy`].
    ///
    /// # Errors
    /// In the same cases.
    fn copy<T: Element>(&self, to: &mut (impl ArgMut<T> + ?Sized), from: &(impl Arg<T> + ?Sized)) -> Result<()> {
        copy::copy(Some(self.target()), to, from)
    }

    /// Its `CUstream` or `hipStream_t`, which is valid while it lives. Other libraries' work there is ordered with its own,
    /// but not with other queues' work on the same buffers.
    fn raw_stream(&self) -> usize {
        self.device().engine.raw_stream(self.target().stream.timeline).0
    }

    /// A small number that no other living stream of its device has, under which a library can keep scratch memory.
    fn number(&self) -> usize {
        self.target().stream.timeline.0
    }

    /// Whether work that is queued now would join a [`Graph`], and so may run many times.
    fn is_recording(&self) -> bool {
        self.target().recording().is_some()
    }
}

pub(crate) use self::sealed::{Sealed, Target};

mod sealed {
    pub trait Sealed {
        fn target(&self) -> Target<'_>;
    }

    #[derive(Clone, Copy)]
    pub struct Target<'a> {
        pub(crate) device: &'a crate::Device,
        pub(crate) stream: super::StreamId,
        pub(crate) recorder: Option<&'a std::sync::Arc<super::Recorder>>,
    }
}

impl Queue for Device {}
impl Queue for Stream {}
#[diagnostic::do_not_recommend]
impl<P: Deref<Target: Queue>> Queue for P {}

impl Sealed for Device {
    #[inline]
    fn target(&self) -> Target<'_> {
        Target { device: self, stream: self.stream.as_ref().map_or(StreamId::DEFAULT, |it| it.id), recorder: None }
    }
}

impl Sealed for Stream {
    #[inline]
    fn target(&self) -> Target<'_> {
        Target { device: self.device(), stream: self.lease.id, recorder: self.recorder.as_ref() }
    }
}

impl<P: Deref<Target: Queue>> Sealed for P {
    #[inline]
    fn target(&self) -> Target<'_> {
        (**self).target()
    }
}

impl Target<'_> {
    /// The recording that work here would join.
    #[inline]
    pub(crate) fn recording(self) -> Option<Arc<Recorder>> {
        Recorder::of_this_thread(self.device).or_else(|| self.recorder.filter(|it| it.is_open()).cloned())
    }

    pub(crate) fn refuse_recording(self, what: &'static str) -> Result<()> {
        self.recording().map_or(Ok(()), |_| Err(Cause::WhileRecording { what }.into()))
    }

    pub(crate) fn event(self) -> Result<Event> {
        self.refuse_recording("an event")?;
        Event::new(self.device, self.stream.timeline)
    }

    /// Queues a command, or records it.
    ///
    /// # Safety
    /// The command keeps its own terms, and touches only what `uses` says, which are this device's.
    pub(crate) unsafe fn submit(self, mut command: Command, uses: &[(&Arc<Allocation>, Access)]) -> Result<()> {
        match self.recording() {
            Some(recorder) => {
                recorder
                    .push(Recorded { command, uses: uses.iter().map(|&(it, access)| (it.clone(), access)).collect() });
                Ok(())
            }
            // SAFETY: the caller's promise.
            None => unsafe {
                self.device.engine.submit(self.stream, &mut command, uses.iter().map(|it| (&**it.0, it.1)))
            },
        }
    }
}
