//! The trait that lets code take either a device or a stream.

use std::ops::Deref;

use crate::{
    Arg, ArgMut, Buffer, Device, Element, Result, Stream,
    memory::copy,
    submit::{Sealed, Target},
};

/// A place where work can be queued: a [`Device`], which has a stream of its own, or a [`Stream`].
#[diagnostic::on_unimplemented(message = "work cannot be queued on `{Self}`", note = "pass a `&Device` or a `&Stream`")]
pub trait Queue: Sealed {
    /// The device that runs this queue's work.
    fn device(&self) -> &Device {
        self.target().device
    }

    /// Allocates a buffer of `len` zeroed elements, in order with this queue's work.
    ///
    /// # Errors
    /// If the device has no room for it.
    fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeros(self.target(), len)
    }

    /// Allocates a buffer whose elements are valid but unspecified, which saves a GPU the time to clear it.
    ///
    /// # Errors
    /// If the device has no room for it.
    fn scratch<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::scratch(self.target(), len)
    }

    /// Queues the setting of every element of `to`.
    ///
    /// # Errors
    /// If the memory is another device's.
    fn fill<T: Element>(&self, to: &mut (impl ArgMut<T> + ?Sized), value: T) -> Result<()> {
        copy::fill(Some(self.target()), to, value)
    }

    /// Queues a copy, as [`Buffer::copy_from`] does. Either side may be the host's.
    ///
    /// # Errors
    /// If the lengths differ, or neither side is this device's.
    fn copy<T: Element>(&self, to: &mut (impl ArgMut<T> + ?Sized), from: &(impl Arg<T> + ?Sized)) -> Result<()> {
        copy::copy(Some(self.target()), to, from)
    }

    /// The queue's `CUstream` or `hipStream_t`, which is valid while the queue lives. Other libraries' work there is
    /// ordered with this queue's, but not with other queues' work on the same buffers.
    fn raw_stream(&self) -> usize {
        self.device().engine.raw_stream(self.target().stream.timeline).0
    }

    /// A small number that no other living stream of the device has, under which a library can keep scratch memory.
    fn number(&self) -> usize {
        self.target().stream.timeline.0
    }

    /// Whether work that is queued now would join a [`Graph`](crate::Graph), and so may run many times.
    fn is_recording(&self) -> bool {
        self.target().recording().is_some()
    }
}

impl Queue for Device {}
impl Queue for Stream {}
#[diagnostic::do_not_recommend]
impl<P: Deref<Target: Queue>> Queue for P {}

impl<P: Deref<Target: Queue>> Sealed for P {
    #[inline]
    fn target(&self) -> Target<'_> {
        (**self).target()
    }
}
