//! Host memory that a device can copy to and from while the host and its kernels go on.

use std::{
    fmt,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    ptr,
};

use crate::{
    Arg, ArgMut, Buffer, Device, Element, Result,
    backend::MemoryKind,
    engine::Access,
    memory::{
        arg::{Region, Sealed, SealedMut},
        copy,
    },
    submit::{Sealed as _, Target},
};

/// Page-locked elements in the host's memory, made by [`Device::pinned`].
///
/// A copy between it and a buffer is only queued, and is ordered with other work as if it were a buffer too. A kernel
/// that is given it reads and writes it in place, across the bus. Dropping it waits for the work that uses it.
pub struct Pinned<T>(Buffer<T>);

impl<T: Element> Pinned<T> {
    pub(crate) fn zeros(device: &Device, len: usize) -> Result<Self> {
        Buffer::zeros_in(MemoryKind::Pinned, device.target(), len).map(Self)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Queues a copy from the host or from any device, as [`Buffer::copy_from`] does.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn copy_from(&mut self, source: &(impl Arg<T> + ?Sized)) -> Result<()> {
        // The stream that made the data is the one that need not wait for it.
        let on = match source.region() {
            Region::Device(from) if from.allocation.device == *self.0.device() => Some(from.allocation.home()),
            _ => None,
        };
        let device = self.0.device().clone();
        copy::copy(on.map(|stream| Target { stream, ..device.target() }), self, source)
    }

    /// Waits for the work that writes this memory, and lends its elements.
    ///
    /// # Errors
    /// If they come from a launch that panicked.
    pub fn read(&self) -> Result<PinnedRef<'_, T>> {
        self.lend(Access::Read)
    }

    /// Waits for all work that uses this memory, and lends its elements to change.
    ///
    /// # Errors
    /// If they come from a launch whose panic has not been reported yet.
    pub fn write(&mut self) -> Result<PinnedMut<'_, T>> {
        self.lend(Access::Write).map(|borrow| PinnedMut(borrow, PhantomData))
    }

    fn lend(&self, access: Access) -> Result<PinnedRef<'_, T>> {
        let allocation = &self.0.allocation;
        allocation.device.target().refuse_recording("a borrow of pinned memory")?;
        allocation.lend(access)?;
        Ok(PinnedRef { pinned: self, access })
    }

    fn elements(&self) -> *mut [T] {
        ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(self.0.allocation.start as usize), self.len())
    }
}

/// The elements of [`Pinned`] memory, as a `&[T]`. While it lives, a graph that would write them cannot be replayed.
pub struct PinnedRef<'a, T> {
    pinned: &'a Pinned<T>,
    access: Access,
}

/// The elements of [`Pinned`] memory, as a `&mut [T]`. While it lives, no graph that uses them can be replayed.
pub struct PinnedMut<'a, T>(PinnedRef<'a, T>, PhantomData<&'a mut [T]>);

impl<T: Element> Deref for PinnedRef<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: earlier writes have ended. A new one needs `&mut` of the memory, or is a graph's, which is refused.
        unsafe { &*self.pinned.elements() }
    }
}

impl<T: Element> Deref for PinnedMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Element> DerefMut for PinnedMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the same holds for reads too, since this came from a `&mut` of the memory.
        unsafe { &mut *self.0.pinned.elements() }
    }
}

impl<T> Drop for PinnedRef<'_, T> {
    fn drop(&mut self) {
        self.pinned.0.allocation.take_back(self.access);
    }
}

impl<T: Element> Arg<T> for Pinned<T> {}
impl<T: Element> ArgMut<T> for Pinned<T> {}

impl<T: Element> Sealed for Pinned<T> {
    const ELEMENT: &'static str = T::__NAME;

    fn region(&self) -> Region<'_> {
        self.0.region()
    }

    fn sizes(&self) -> impl Iterator<Item = usize> {
        self.0.sizes()
    }
}

impl<T: Element> SealedMut for Pinned<T> {
    fn region_mut(&mut self) -> Region<'_> {
        self.0.region_mut()
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pinned({:?})", self.0)
    }
}
