//! Another library's tensor, as our slices and views.

use std::{any::type_name, fmt, marker::PhantomData, slice, sync::Arc};

use dlpark::ffi::DLTensor;

use super::{Managed, Number, Refusal, kinds};
use crate::{
    Device, Queue, Result, Slice, SliceMut, View, ViewMut, engine::Allocation, hardware::Address, memory::arg::Span,
};

/// Another library's tensor, which kernels use in place. [`Managed::import`] makes one.
///
/// When it is dropped, and no graph holds it, the queue that it came on is made to follow all work on it. The tensor
/// then goes back to its library.
pub struct Imported<T> {
    allocation: Arc<Allocation>,
    layout: Layout,
    is_read_only: bool,
    element: PhantomData<T>,
}

impl Managed {
    /// Checks the tensor, so that kernels can use it. Work on it follows what `on` has been given so far, on whatever
    /// stream it runs.
    ///
    /// # Errors
    /// If it is on another device than `on`, holds another type than `T`, is misaligned, or has a negative stride.
    ///
    /// # Safety
    /// - It was handed over on that queue: the producer's work on it is ordered before the queue's later work. In Python, that
    ///   is what `__dlpack__(stream=..)` does.
    /// - Once the deleter is called, the producer does not reuse the memory before the queue's work so far has ended. That
    ///   holds if it frees memory in that stream's order or waits, as PyTorch does for tensors of its current stream.
    /// - While work on it runs, other work neither writes the memory, nor reads what that work writes. One launch that is
    ///   given the same memory twice is refused, so that needs no promise.
    /// - Each element is a valid `T`, which matters only for `bool`.
    pub unsafe fn import<T: Number>(self, on: &(impl Queue + ?Sized)) -> Result<Imported<T>> {
        let (target, tensor, is_read_only) = (on.target(), self.tensor(), self.is_read_only());
        if kinds::normalised(tensor.device) != kinds::place_of(target.device) {
            return Err(Refusal::WrongDevice { place: tensor.device, user: target.device.clone() }.into());
        }
        if !self.holds::<T>() {
            return Err(Refusal::WrongType { found: tensor.dtype, wanted: kinds::data_type::<T>() }.into());
        }
        // SAFETY: the structure is valid.
        let (layout, size) = unsafe { Layout::read(tensor, size_of::<T>())? };
        // An empty tensor may have any address, and an empty buffer has this one.
        let start = if size == 0 { 256 } else { tensor.data.expose_provenance() as Address + tensor.byte_offset };
        if !start.is_multiple_of(align_of::<T>() as Address) {
            return Err(Refusal::Misaligned { align: align_of::<T>() }.into());
        }
        // SAFETY: the caller's promise, and these addresses lie between its first element and its last.
        let allocation = unsafe {
            Allocation::external(
                target.device,
                start..start + size as Address,
                target.stream.timeline,
                Some(Box::new(self)),
            )
        };
        Ok(Imported { allocation, layout, is_read_only, element: PhantomData })
    }
}

impl<T: Number> Imported<T> {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The device that the tensor is on.
    pub fn device(&self) -> &Device {
        &self.allocation.device
    }

    /// Gives the tensor with its strides, for a `&Tensor<T, N>`. An axis may repeat its elements, as a broadcast does.
    ///
    /// # Errors
    /// Unless it has `N` axes.
    pub fn view<const N: usize>(&self) -> Result<View<'_, T, N>> {
        let Layout { shape, strides } = &self.layout;
        let (Ok(shape), Ok(strides)) = (shape[..].try_into(), strides[..].try_into()) else {
            return Err(Refusal::WrongAxes { shape: shape.clone(), wanted: N }.into());
        };
        // SAFETY: the layout is the one that the allocation was measured by.
        Ok(unsafe { View::strided(self.span(), shape, strides) })
    }

    /// Gives the tensor with its strides, for a `&mut Tensor<T, N>`.
    ///
    /// # Errors
    /// If [`view`](Self::view) would fail, the tensor is read-only, or two indices may share an element.
    pub fn view_mut<const N: usize>(&mut self) -> Result<ViewMut<'_, T, N>> {
        self.check_writable()?;
        self.view().map(ViewMut)
    }

    /// Gives all the elements as a slice, with the last axis changing fastest.
    ///
    /// # Errors
    /// Unless they lie side by side in that order.
    pub fn slice(&self) -> Result<Slice<'_, T>> {
        let Layout { shape, strides } = &self.layout;
        if *strides != row_major(shape) {
            return Err(Refusal::NotContiguous { shape: shape.clone(), strides: strides.clone() }.into());
        }
        // SAFETY: with those strides, it holds that many.
        Ok(unsafe { Slice::new(self.span(), shape.iter().product()) })
    }

    /// Gives all the elements as a slice to write, with the last axis changing fastest.
    ///
    /// # Errors
    /// If [`slice`](Self::slice) would fail, or the tensor is read-only.
    pub fn slice_mut(&mut self) -> Result<SliceMut<'_, T>> {
        self.check_writable()?;
        self.slice().map(SliceMut)
    }

    fn span(&self) -> Span<'_> {
        Span { allocation: &self.allocation, start: self.allocation.start }
    }

    fn check_writable(&self) -> Result<(), Refusal> {
        let Layout { shape, strides } = &self.layout;
        match (self.is_read_only, self.layout.may_overlap()) {
            (true, _) => Err(Refusal::ReadOnly),
            (_, true) => Err(Refusal::Overlapping { shape: shape.clone(), strides: strides.clone() }),
            _ => Ok(()),
        }
    }
}

impl<T> fmt::Debug for Imported<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Layout { shape, strides }, device) = (&self.layout, &self.allocation.device);
        write!(f, "Imported({shape:?} of {} with strides {strides:?} on {device})", type_name::<T>())
    }
}

/// The shape and the strides of an imported tensor. A stride that is never used is the row-major one, whatever the
/// producer said.
struct Layout {
    shape: Vec<usize>,
    strides: Vec<usize>,
}

impl Layout {
    /// Reads a tensor's layout, and the bytes from its first element to the end of its last.
    ///
    /// # Safety
    /// The structure is valid.
    unsafe fn read(tensor: &DLTensor, element: usize) -> Result<(Self, usize), Refusal> {
        // SAFETY: the caller's promise.
        let list =
            |start: *mut i64| (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, tensor.ndim as usize) });
        let lengths = list(tensor.shape).unwrap_or_default();
        let bad = || Refusal::BadShape { shape: lengths.to_vec() };
        let shape =
            lengths.iter().map(|&len| usize::try_from(len).map_err(|_| bad())).collect::<Result<Vec<_>, _>>()?;
        shape.iter().try_fold(1isize, |product, &len| product.checked_mul(len.max(1) as isize)).ok_or_else(bad)?;
        let mut strides = row_major(&shape);
        if shape.contains(&0) {
            return Ok((Self { shape, strides }, 0));
        }
        for (axis, &stride) in list(tensor.strides).unwrap_or_default().iter().enumerate().filter(|it| shape[it.0] > 1)
        {
            strides[axis] = usize::try_from(stride).map_err(|_| Refusal::Backwards { axis, stride })?;
        }
        let reach = |last: usize, (len, stride): (&usize, &usize)| last.checked_add((len - 1).checked_mul(*stride)?);
        let size = shape.iter().zip(&strides).try_fold(1, reach).and_then(|len| len.checked_mul(element));
        Ok((Self { shape, strides }, size.filter(|&size| isize::try_from(size).is_ok()).ok_or_else(bad)?))
    }

    /// Tells whether two indices may share an element. They cannot if each axis steps over all that the finer ones
    /// reach, and the exact question is NP-hard.
    fn may_overlap(&self) -> bool {
        let mut axes = Vec::from_iter(self.strides.iter().zip(&self.shape).filter(|(_, len)| **len > 1));
        axes.sort_unstable();
        axes.into_iter()
            .try_fold(0, |reach, (&stride, len)| (stride > reach).then(|| reach + (len - 1) * stride))
            .is_none()
    }
}

fn row_major(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().map(|&len| len.max(1)).product()).collect()
}
