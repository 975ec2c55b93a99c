//! Memory on a device.

use std::{alloc::Layout, any::type_name, fmt, marker::PhantomData};

use crate::{
    Device, Element, Result,
    backend::{Address, Contents},
    error::Cause,
    ledger::BufferId,
};

/// A fixed number of elements in a device's memory, made by [`Device::upload`] or [`Device::zeros`].
///
/// It is aligned to 256 bytes, or to its element's alignment if that is larger. Dropping it waits for the work that is
/// queued on its device.
pub struct Buffer<T> {
    pub(crate) allocation: Allocation,
    len: usize,
    element: PhantomData<T>,
}

impl<T> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that it lives on.
    pub fn device(&self) -> &Device {
        &self.allocation.device
    }
}

impl<T: Element> Buffer<T> {
    pub(crate) fn zeros(device: &Device, len: usize) -> Result<Self> {
        Self::new(device, len, Contents::Zeros)
    }

    pub(crate) fn upload(device: &Device, data: &[T]) -> Result<Self> {
        let buffer = Self::new(device, data.len(), Contents::Unspecified)?;
        if size_of_val(data) > 0 {
            // SAFETY: the buffer is new, and has the size of `data`.
            unsafe { device.backend.write(buffer.allocation.start, data.as_ptr().cast(), size_of_val(data))? };
        }
        Ok(buffer)
    }

    fn new(device: &Device, len: usize, contents: Contents) -> Result<Self> {
        let overflow = || Cause::SizeOverflow { len, element: type_name::<T>() };
        let layout = Layout::array::<T>(len).and_then(|layout| layout.align_to(256)).map_err(|_| overflow())?;
        let slack = if layout.align() > device.backend.alignment() { layout.align() - 1 } else { 0 };
        // A `Layout` leaves room below `isize::MAX` to round its size up, which is room for the slack.
        let allocation = Allocation::new(device, layout, slack, contents)?;
        Ok(Self { allocation, len, element: PhantomData })
    }

    /// Waits for the work that writes this buffer, and copies it to the host.
    ///
    /// # Errors
    /// If its contents come from a launch that panicked, or the host has no room for them.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.read_start(self.len)
    }

    /// Like [`to_vec`](Self::to_vec), into memory that the caller has.
    ///
    /// # Errors
    /// If the lengths differ, or its contents come from a launch that panicked. `out` is then unchanged.
    pub fn read_into(&self, out: &mut [T]) -> Result<()> {
        if out.len() != self.len {
            return Err(Cause::LengthMismatch { buffer: self.len, slice: out.len() }.into());
        }
        // SAFETY: the slice has room for every element.
        unsafe { self.read(out.as_mut_ptr(), self.len) }
    }

    /// The first `len` elements, of which there are at least that many.
    pub(crate) fn read_start(&self, len: usize) -> Result<Vec<T>> {
        assert!(len <= self.len);
        let mut data = Vec::new();
        let bytes = len * size_of::<T>();
        data.try_reserve_exact(len).map_err(|_| Cause::OutOfMemory { bytes, device: "the host".to_owned() })?;
        // SAFETY: the vector has room for the elements, and once they are copied they are initialised.
        unsafe {
            self.read(data.as_mut_ptr(), len)?;
            data.set_len(len);
        }
        Ok(data)
    }

    /// # Safety
    /// `out` is valid for writing `len` elements, and the buffer has that many.
    unsafe fn read(&self, out: *mut T, len: usize) -> Result<()> {
        let backend = self.device().backend;
        backend.settle()?.check_read(self.allocation.id)?;
        if len * size_of::<T>() == 0 {
            return Ok(());
        }
        // SAFETY: earlier writes have ended, and a new one would need `&mut self`. Kernels store only valid scalars,
        // so the bytes are valid elements.
        unsafe { backend.read(out.cast(), self.allocation.start, len * size_of::<T>()) }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer([{}; {}] on {})", type_name::<T>(), self.len, self.device())
    }
}

/// The bytes of a buffer.
pub(crate) struct Allocation {
    pub(crate) device: Device,
    pub(crate) id: BufferId,
    /// The address of the first element.
    pub(crate) start: Address,
    /// The address and size that the device gave. An empty buffer has none.
    owned: Option<(Address, usize)>,
}

impl Allocation {
    fn new(device: &Device, layout: Layout, slack: usize, contents: Contents) -> Result<Self> {
        // In whole words, which small atomics work on.
        let size = (layout.size() + slack).next_multiple_of(4);
        let base = if layout.size() == 0 { None } else { Some(device.backend.allocate(size, contents)?) };
        Ok(Self {
            device: device.clone(),
            id: BufferId::unique(),
            start: base.unwrap_or(1).next_multiple_of(layout.align() as Address),
            owned: base.map(|base| (base, size)),
        })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // A device that cannot say that its work has ended keeps the memory. Its next use reports the failure.
        let Ok(()) = self.device.backend.settle().map(|mut ledger| ledger.forget(self.id)) else { return };
        if let Some((base, size)) = self.owned {
            // SAFETY: the work that was queued has ended, and nothing borrows the buffer to queue more.
            unsafe { self.device.backend.free(base, size) };
        }
    }
}
