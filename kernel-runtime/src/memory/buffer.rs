//! Memory on a device, and slices of it.

use std::{
    alloc::Layout,
    any::type_name,
    fmt, iter,
    marker::PhantomData,
    ops::{Bound, Range, RangeBounds},
    sync::Arc,
};

use crate::{
    Arg, ArgMut, Device, Element, Result, View, ViewMut,
    backend::{Command, Contents, MemoryKind, Word},
    engine::{Access, Allocation},
    error::{BadCast, Cause},
    hardware::Address,
    memory::{
        arg::{Region, Sealed, SealedMut, Span},
        copy,
    },
    submit::{Sealed as _, Target},
};

/// A fixed number of elements in a device's memory, made by [`Device::upload`] or [`Device::zeros`].
///
/// It is aligned to 256 bytes, or to its element's alignment if that is larger. Dropping it does not wait: the memory
/// lasts until the work that uses it has ended.
pub struct Buffer<T> {
    pub(crate) allocation: Arc<Allocation>,
    len: usize,
    element: PhantomData<T>,
}

/// A part of a [`Buffer`], to read.
pub struct Slice<'a, T> {
    pub(crate) span: Span<'a>,
    len: usize,
    element: PhantomData<T>,
}

/// A part of a [`Buffer`], to read and write.
pub struct SliceMut<'a, T>(pub(crate) Slice<'a, T>);

impl<T: Element> Buffer<T> {
    pub(crate) fn zeros(on: Target<'_>, len: usize) -> Result<Self> {
        let buffer = Self::zeros_in(MemoryKind::Device, on, len)?;
        let (to, count) = (buffer.allocation.start, len * size_of::<T>());
        if on.recording().is_some() && count > 0 {
            // SAFETY: it covers the buffer, whose elements are valid when zeroed.
            unsafe {
                on.submit(Command::Set { to, word: Word::U8(0), count }, &[(&buffer.allocation, Access::Write)])?
            };
        }
        Ok(buffer)
    }

    pub(crate) fn zeros_in(place: MemoryKind, on: Target<'_>, len: usize) -> Result<Self> {
        Self::allocate(place, Contents::Zeros, on, len)
    }

    pub(crate) fn scratch(on: Target<'_>, len: usize) -> Result<Self> {
        // A GPU's memory always holds some bytes, but reading the host's unwritten memory is undefined.
        let contents = if on.device.is_gpu() && T::__IS_ANY_BITS { Contents::Unspecified } else { Contents::Zeros };
        Self::allocate(MemoryKind::Device, contents, on, len)
    }

    fn allocate(place: MemoryKind, contents: Contents, on: Target<'_>, len: usize) -> Result<Self> {
        let overflow = |_| Cause::SizeOverflow { len, element: type_name::<T>() };
        let layout = Layout::array::<T>(len).and_then(|layout| layout.align_to(256)).map_err(overflow)?;
        let allocation = Allocation::new(on.device, layout, place, contents, on.stream.timeline)?;
        Ok(Self { allocation, len, element: PhantomData })
    }

    pub(crate) fn upload(device: &Device, data: &[T]) -> Result<Self> {
        let (from, layout) = (data.as_ptr().cast(), Layout::for_value(data));
        // SAFETY: that is the data's layout, and the buffer gets the same.
        unsafe {
            let buffer =
                Self { allocation: Allocation::upload(device, from, layout)?, len: data.len(), element: PhantomData };
            if device.target().recording().is_some() {
                copy::write_in_order(device.target(), buffer.whole().span, from, layout)?;
            }
            Ok(buffer)
        }
    }

    /// Reinterprets the buffer's bytes as elements of another type.
    ///
    /// # Errors
    /// If they are not a whole number of `U`s or not aligned for one, if `T` has padding, or if `U` has a `bool`.
    pub fn cast<U: Element>(&self) -> Result<Slice<'_, U>> {
        self.whole().cast()
    }

    /// Reinterprets the buffer's bytes as elements of another type, to write.
    ///
    /// # Errors
    /// As for [`cast`](Self::cast), in both directions.
    pub fn cast_mut<U: Element>(&mut self) -> Result<SliceMut<'_, U>> {
        SliceMut(self.whole()).cast()
    }
}

impl<T> Buffer<T> {
    fn whole(&self) -> Slice<'_, T> {
        Slice {
            span: Span { allocation: &self.allocation, start: self.allocation.start },
            len: self.len,
            element: PhantomData,
        }
    }
}

impl<'a, T> Slice<'a, T> {
    fn whole(&self) -> Slice<'a, T> {
        *self
    }

    #[track_caller]
    fn part(self, range: impl RangeBounds<usize>) -> Self {
        let Range { start, end } = checked_range(range, self.len);
        let span = Span { start: self.span.start + (start * size_of::<T>()) as Address, ..self.span };
        Self { span, len: end - start, ..self }
    }
}

impl<'a, T: Element> Slice<'a, T> {
    /// # Safety
    /// The span holds so many elements, which nothing writes through another reference while this lives.
    pub(crate) unsafe fn new(span: Span<'a>, len: usize) -> Self {
        Self { span, len, element: PhantomData }
    }

    /// Reinterprets the slice's bytes as elements of another type.
    ///
    /// # Errors
    /// If [`Buffer::cast`] would refuse the same bytes.
    pub fn cast<U: Element>(self) -> Result<Slice<'a, U>> {
        let size = self.len * size_of::<T>();
        let why = match size.checked_div(size_of::<U>()) {
            _ if !T::__IS_DENSE => BadCast::Padding,
            _ if !U::__IS_ANY_BITS => BadCast::NotAnyBits,
            _ if !self.span.start.is_multiple_of(align_of::<U>() as Address) => {
                BadCast::Misaligned { align: align_of::<U>() }
            }
            Some(len) if len * size_of::<U>() == size => {
                return Ok(Slice { span: self.span, len, element: PhantomData });
            }
            _ => BadCast::Ragged { size, element: size_of::<U>() },
        };
        Err(Cause::BadCast { from: type_name::<T>(), to: type_name::<U>(), why }.into())
    }
}

impl<T> SliceMut<'_, T> {
    fn whole(&self) -> Slice<'_, T> {
        self.0
    }
}

impl<'a, T: Element> SliceMut<'a, T> {
    /// Reinterprets the slice's bytes as elements of another type, to write.
    ///
    /// # Errors
    /// If [`Buffer::cast_mut`] would refuse the same bytes.
    pub fn cast<U: Element>(self) -> Result<SliceMut<'a, U>> {
        let cast = self.0.cast::<U>()?;
        cast.cast::<T>().map(|_| SliceMut(cast))
    }
}

/// Panics as std's slices do.
#[track_caller]
pub(crate) fn checked_range(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let bounds: (Bound<usize>, Bound<usize>) = (range.start_bound().cloned(), range.end_bound().cloned());
    // Units take no memory, and have std check the bounds.
    let units = &[(); usize::MAX][..len];
    let (count, rest) = (units[bounds].len(), units[(bounds.0, Bound::Unbounded)].len());
    len - rest..len - rest + count
}

/// The methods for reading. Each row has a type, and how long what is borrowed from it lasts.
macro_rules! readable {
    ($($name:ident <$($declared:lifetime)?> $life:lifetime;)*) => {$(
        impl<$($declared,)? T> $name<$($declared,)? T> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.whole().len
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The device that holds the elements.
            pub fn device(&self) -> &$life Device {
                &self.whole().span.allocation.device
            }

            /// Borrows the elements in a range.
            ///
            /// # Panics
            /// If the range is out of bounds.
            #[track_caller]
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Slice<$life, T> {
                self.whole().part(range)
            }

            /// Views the elements as a tensor of this shape, with the last axis changing fastest.
            ///
            /// # Errors
            /// Unless the shape has exactly as many.
            pub fn view<const N: usize>(&self, shape: [usize; N]) -> Result<View<$life, T, N>> {
                View::new(self.whole().span, self.len(), shape)
            }
        }

        impl<$($declared,)? T: Element> $name<$($declared,)? T> {
            /// Waits for the work that writes the buffer, and copies to the host.
            ///
            /// # Errors
            /// If its contents come from a launch that panicked, or the host has no room for them.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                // SAFETY: it holds that many.
                unsafe { copy::to_vec(self.whole().span, self.len()) }
            }

            /// Waits for the work that writes the buffer, and copies the elements into `out`.
            ///
            /// # Errors
            /// If the lengths differ, or its contents come from a launch that panicked. `out` is then unchanged.
            pub fn read_into(&self, out: &mut [T]) -> Result<()> {
                copy::copy(None, out, self)
            }
        }

        impl<$($declared,)? T: Element> Arg<T> for $name<$($declared,)? T> {}

        impl<$($declared,)? T: Element> Sealed for $name<$($declared,)? T> {
            const ELEMENT: &'static str = T::__NAME;
            const IS_ON_DEVICE: bool = true;

            #[inline]
            fn region(&self) -> Region<'_> {
                Region::Device(self.whole().span)
            }

            #[inline]
            fn sizes(&self) -> impl Iterator<Item = usize> {
                iter::once(self.len())
            }
        }

        impl<$($declared,)? T> fmt::Debug for $name<$($declared,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}([{}; {}] on {})", stringify!($name), type_name::<T>(), self.len(), self.device())
            }
        }
    )*};
}

readable! {
    Buffer<> '_;
    Slice<'a> 'a;
    SliceMut<'a> '_;
}

macro_rules! writable {
    ($($ty:ty),*) => {$(
        impl<T> $ty {
            /// Borrows the elements in a range, to write.
            ///
            /// # Panics
            /// If the range is out of bounds.
            #[track_caller]
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> SliceMut<'_, T> {
                SliceMut(self.whole().part(range))
            }

            /// The elements before `mid`, and the rest.
            ///
            /// # Panics
            /// If `mid` is past its length.
            #[track_caller]
            pub fn split_at_mut(&mut self, mid: usize) -> (SliceMut<'_, T>, SliceMut<'_, T>) {
                assert!(mid <= self.len(), "mid > len");
                (SliceMut(self.whole().part(..mid)), SliceMut(self.whole().part(mid..)))
            }

            /// Views the elements as a tensor of this shape that can be written, with the last axis changing fastest.
            ///
            /// # Errors
            /// Unless the shape has exactly as many elements.
            pub fn view_mut<const N: usize>(&mut self, shape: [usize; N]) -> Result<ViewMut<'_, T, N>> {
                self.view(shape).map(ViewMut)
            }
        }

        impl<T: Element> $ty {
            /// Queues the setting of every element, on the stream that last used the buffer.
            ///
            /// # Errors
            /// If the device has failed.
            pub fn fill(&mut self, value: T) -> Result<()> {
                copy::fill(None, self, value)
            }

            /// Queues a copy from the host or from any device, on the stream that last used the buffer.
            ///
            /// The source may be changed or dropped on return. So it waits if that is more than 64 KiB of the host's
            /// ordinary memory, or is on another device.
            ///
            /// # Errors
            /// If the lengths differ.
            pub fn copy_from(&mut self, source: &(impl Arg<T> + ?Sized)) -> Result<()> {
                copy::copy(None, self, source)
            }
        }

        impl<T: Element> ArgMut<T> for $ty {}

        impl<T: Element> SealedMut for $ty {
            #[inline]
            fn region_mut(&mut self) -> Region<'_> {
                Self::region(self)
            }
        }
    )*};
}

writable!(Buffer<T>, SliceMut<'_, T>);

impl<T> Clone for Slice<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slice<'_, T> {}
