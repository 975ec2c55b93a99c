//! Strided views of a buffer, which the host passes for a kernel's tensors.

use std::{
    any::type_name,
    fmt,
    marker::PhantomData,
    ops::{Range, RangeBounds},
};

use crate::{
    Arg, ArgMut, Element, Result, Tensor,
    backend::cuda::Tiling,
    error::Cause,
    hardware::Address,
    memory::{
        arg::{Region, Sealed, SealedMut, Span},
        buffer::checked_range,
    },
};

/// A buffer's elements for a `&Tensor<T, N>`, made by [`Buffer::view`](crate::Buffer::view).
pub struct View<'a, T, const N: usize> {
    pub(crate) span: Span<'a>,
    shape: [usize; N],
    /// The strides, in elements. In a view that can be written, no two indices share an element.
    strides: [usize; N],
    element: PhantomData<T>,
}

/// A buffer's elements for a `&mut Tensor<T, N>`, made by [`Buffer::view_mut`](crate::Buffer::view_mut).
pub struct ViewMut<'a, T, const N: usize>(pub(crate) View<'a, T, N>);

impl<'a, T, const N: usize> View<'a, T, N> {
    pub(crate) fn new(span: Span<'a>, len: usize, shape: [usize; N]) -> Result<Self> {
        // Even an empty tensor's strides must not overflow, since a kernel multiplies before it checks the later axes.
        let bound = shape.iter().try_fold(1usize, |product, &len| product.checked_mul(len.max(1)));
        if bound.is_none_or(|bound| len != if shape.contains(&0) { 0 } else { bound }) {
            return Err(Cause::BadShape { shape: shape.to_vec(), len }.into());
        }
        Ok(Self { span, shape, strides: row_major(shape), element: PhantomData })
    }

    /// # Safety
    /// Every index is of an element in the span. As in [`new`](Self::new), no offset overflows even if an axis is
    /// empty.
    #[cfg(feature = "dlpack")]
    pub(crate) unsafe fn strided(span: Span<'a>, shape: [usize; N], strides: [usize; N]) -> Self {
        Self { span, shape, strides, element: PhantomData }
    }

    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// The distance in elements between neighbours, along each axis that has any.
    pub fn strides(&self) -> [usize; N] {
        self.strides
    }

    /// The descriptor by which Hopper's copy engine loads tiles of `rows` rows of 128 bytes, swizzled. It has four
    /// axes, the last one first. It holds the view's address, and does not keep that memory alive.
    ///
    /// # Errors
    /// Unless the device is an NVIDIA GPU of sm_90 or later, and the engine can read such a view. The error says why
    /// not.
    pub fn tensor_map(&self, rows: usize) -> Result<[u64; 16]> {
        let tiling = Tiling {
            start: self.span.start,
            element: size_of::<T>(),
            shape: &self.shape,
            strides: &self.strides,
            rows,
        };
        tiling.encode(&*self.span.allocation.device.engine.backend)
    }

    /// Transposes the view, by reversing its axes.
    #[must_use]
    pub fn t(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// The elements whose index along `axis` is in `range`.
    ///
    /// # Panics
    /// If there is no such axis, or the range is out of bounds.
    #[must_use]
    #[track_caller]
    pub fn narrow(mut self, axis: usize, range: impl RangeBounds<usize>) -> Self {
        assert!(axis < N, "there is no axis {axis} in a view with {N} axes");
        let Range { start, end } = checked_range(range, self.shape[axis]);
        self.shape[axis] = end - start;
        if !self.shape.contains(&0) {
            self.span.start += (start * self.strides[axis] * size_of::<T>()) as Address;
        }
        self
    }
}

impl<T, const N: usize> ViewMut<'_, T, N> {
    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.0.shape
    }

    /// Borrows the view's elements, to read.
    pub fn as_view(&self) -> View<'_, T, N> {
        self.0
    }

    /// Makes the descriptor by which Hopper's copy engine stores tiles. [`View::tensor_map`] describes it.
    ///
    /// # Errors
    /// If [`View::tensor_map`] would fail, or a row does not end at a multiple of 16 bytes. The engine would write on
    /// up to the next multiple.
    pub fn tensor_map(&self, rows: usize) -> Result<[u64; 16]> {
        match self.0.shape.last().map_or(1, |len| *len) * size_of::<T>() % 16 {
            0 => self.0.tensor_map(rows),
            _ => Err(Cause::NoTensorMap { need: "each row that is stored to end at a multiple of 16 bytes" }.into()),
        }
    }

    /// Transposes the view, by reversing its axes.
    #[must_use]
    pub fn t(self) -> Self {
        Self(self.0.t())
    }

    /// Keeps the elements whose index along `axis` is in `range`.
    ///
    /// # Panics
    /// If there is no such axis, or the range is out of bounds.
    #[must_use]
    #[track_caller]
    pub fn narrow(self, axis: usize, range: impl RangeBounds<usize>) -> Self {
        Self(self.0.narrow(axis, range))
    }
}

/// The strides of elements side by side, with the last axis changing fastest.
pub(crate) fn row_major<const N: usize>(shape: [usize; N]) -> [usize; N] {
    std::array::from_fn(|axis| shape[axis + 1..].iter().map(|&len| len.max(1)).product())
}

impl<T: Element, const N: usize> Arg<Tensor<T, N>> for View<'_, T, N> {}
impl<T: Element, const N: usize> Arg<Tensor<T, N>> for ViewMut<'_, T, N> {}
impl<T: Element, const N: usize> ArgMut<Tensor<T, N>> for ViewMut<'_, T, N> {}

impl<T: Element, const N: usize> Sealed for View<'_, T, N> {
    const ELEMENT: &'static str = T::__NAME;

    fn region(&self) -> Region<'_> {
        Region::Device(self.span)
    }

    fn sizes(&self) -> impl Iterator<Item = usize> {
        // An axis with one index may have any stride, and 1 is the fastest.
        let strides = self.shape.into_iter().zip(self.strides).map(|(len, stride)| if len > 1 { stride } else { 1 });
        self.shape.into_iter().chain(strides)
    }
}

impl<T: Element, const N: usize> Sealed for ViewMut<'_, T, N> {
    const ELEMENT: &'static str = T::__NAME;

    fn region(&self) -> Region<'_> {
        self.0.region()
    }

    fn sizes(&self) -> impl Iterator<Item = usize> {
        self.0.sizes()
    }
}

impl<T: Element, const N: usize> SealedMut for ViewMut<'_, T, N> {
    fn region_mut(&mut self) -> Region<'_> {
        self.0.region()
    }
}

impl<T, const N: usize> Clone for View<'_, T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for View<'_, T, N> {}

impl<T, const N: usize> fmt::Debug for View<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, strides, device) = (self.shape, self.strides, &self.span.allocation.device);
        write!(f, "View({shape:?} of {} with strides {strides:?} on {device})", type_name::<T>())
    }
}

impl<T, const N: usize> fmt::Debug for ViewMut<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
