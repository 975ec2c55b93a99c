//! The public face of a device: opening it, allocating on it, and queueing work through its streams and graphs.

pub(crate) mod finished;
pub(crate) mod graph;
mod open;
pub(crate) mod queue;
pub(crate) mod stream;

use crate::{Buffer, Device, Element, Finished, MemoryUse, Pinned, Result, Stream, submit::Sealed};

impl Device {
    /// A buffer with a copy of `data`.
    ///
    /// # Errors
    /// If the device has no room for it.
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        Buffer::upload(self, data)
    }

    /// A buffer of `len` elements whose bytes are all zero.
    ///
    /// # Errors
    /// If the device has no room for it.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeros(self.target(), len)
    }

    /// Allocates zeroed, page-locked host memory, which copies can use while the host and the device's kernels go on.
    ///
    /// # Errors
    /// If the host cannot lock that much.
    pub fn pinned<T: Element>(&self, len: usize) -> Result<Pinned<T>> {
        Pinned::zeros(self, len)
    }

    /// A new queue, whose work may overlap with other work.
    ///
    /// # Errors
    /// If the device has failed.
    pub fn stream(&self) -> Result<Stream> {
        Stream::new(self)
    }

    /// Gives the device's total and free memory. A dropped buffer counts as free once its work has been waited for.
    ///
    /// # Errors
    /// If the device has failed.
    pub fn memory(&self) -> Result<MemoryUse> {
        self.engine.backend.memory_use()
    }

    /// Waits for everything that has been queued on this device, on any stream.
    ///
    /// # Errors
    /// If a kernel panicked. Each panic is returned once, and the device stays usable.
    pub fn synchronize(&self) -> Result<()> {
        self.target().refuse_recording("`synchronize`")?;
        self.engine.synchronize(None)
    }

    /// Gives a future, for any executor, that waits as [`synchronize`](Self::synchronize) does.
    pub fn finished(&self) -> Finished {
        Finished::new(self.target(), None)
    }
}
