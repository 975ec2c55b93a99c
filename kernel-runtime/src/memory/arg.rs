//! The memory that the host may pass for a kernel's slices and tensors, and copy to and from.

use std::{alloc::Layout, marker::PhantomData, sync::Arc};

use crate::{
    Element, Result, Slice, SliceMut, backend::MemoryKind, engine::Allocation, error::Cause, hardware::Address,
};

/// Memory that can be passed for a `&[T]` parameter: a [`Buffer`](crate::Buffer) or a slice of one,
/// [`Pinned`](crate::Pinned) memory, or a host slice, array or `Vec`, which is copied there. For a `&Tensor<T, N>`, it
/// is an `Arg<Tensor<T, N>>`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot read `{Self}` as `{T}`s",
    note = "pass a `Buffer`, a slice of one or a host slice; for a `Tensor`, pass `buffer.view(shape)?`"
)]
pub trait Arg<T>: Sealed {
    /// The number of elements, for code that is generic over what it was passed.
    fn element_count(&self) -> usize
    where
        T: Element,
    {
        self.sizes().next().expect("a slice has a length")
    }

    /// Whether the elements are in a device's memory, and not in the host's, pinned or not.
    fn is_on_device(&self) -> bool
    where
        T: Element,
    {
        Self::IS_ON_DEVICE
    }

    /// Lends the elements to `work` as a slice, which can be cut, cast and viewed.
    ///
    /// # Errors
    /// Unless it [is on a device](Self::is_on_device).
    fn with_slice<R>(&self, work: impl FnOnce(Slice<'_, T>) -> R) -> Result<R>
    where
        T: Element,
    {
        let region = self.region();
        // SAFETY: it holds that many, and is borrowed.
        Ok(work(unsafe { Slice::new(region.device_memory()?, self.element_count()) }))
    }
}

/// Memory that can be passed for a parameter that the kernel may write. Host memory is copied there and back before
/// `launch` returns.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot write `{Self}` as `{T}`s",
    note = "pass a `Buffer`, a `slice_mut` of one or a host slice; for a `Tensor`, pass `buffer.view_mut(shape)?`"
)]
pub trait ArgMut<T>: Arg<T> + SealedMut {
    /// Lends the elements to `work` as a slice that can be written.
    ///
    /// # Errors
    /// Unless the elements [are on a device](Arg::is_on_device).
    fn with_slice_mut<R>(&mut self, work: impl FnOnce(SliceMut<'_, T>) -> R) -> Result<R>
    where
        T: Element,
    {
        let (len, region) = (self.element_count(), self.region_mut());
        // SAFETY: it holds that many, and is borrowed mutably.
        Ok(work(SliceMut(unsafe { Slice::new(region.device_memory()?, len) })))
    }
}

pub(crate) use sealed::{HostMemory, Loan, Region, Sealed, SealedMut, Span, Staging};

mod sealed {
    use super::*;

    pub trait Sealed {
        /// The [`Element::__NAME`] of the argument's elements.
        const ELEMENT: &'static str;
        const IS_ON_DEVICE: bool = false;

        fn region(&self) -> Region<'_>;

        /// Lists the numbers that follow the argument's address: its length, or its shape and then its strides.
        fn sizes(&self) -> impl Iterator<Item = usize>;
    }

    pub trait SealedMut {
        fn region_mut(&mut self) -> Region<'_>;
    }

    pub enum Region<'a> {
        Device(Span<'a>),
        Host(HostMemory<'a>),
        #[cfg_attr(not(feature = "cudarc"), allow(dead_code))]
        Lent(Loan<'a>),
    }

    /// Another library's memory on a device, which goes back to it when this is dropped.
    pub struct Loan<'a> {
        pub(crate) allocation: Result<Arc<Allocation>>,
        /// A guard that is dropped after the allocation, and so once the lender's stream follows our work.
        pub(crate) _receipt: Box<dyn Send + Sync + 'a>,
    }

    /// Memory in an allocation, from this address on.
    #[derive(Clone, Copy)]
    pub struct Span<'a> {
        pub(crate) allocation: &'a Arc<Allocation>,
        pub(crate) start: Address,
    }

    /// Contiguous elements in the host's memory, which may be written if they came from [`SealedMut`].
    pub struct HostMemory<'a> {
        pub(crate) start: *mut u8,
        pub(crate) layout: Layout,
        /// The owner of the elements, if they are only a copy of the argument.
        pub(crate) staging: Option<Box<dyn Staging + 'a>>,
        pub(super) borrow: PhantomData<&'a ()>,
    }

    // SAFETY: it stands for a reference to elements, which are `Send` and `Sync`.
    unsafe impl Send for HostMemory<'_> {}
    // SAFETY: as above.
    unsafe impl Sync for HostMemory<'_> {}

    pub(crate) trait Staging: Send + Sync {
        /// Copies the elements to where they came from.
        fn write_back(&mut self);
    }
}

impl Loan<'_> {
    pub(crate) fn span(&self) -> Result<Span<'_>> {
        let allocation = self.allocation.as_ref().map_err(Clone::clone)?;
        Ok(Span { allocation, start: allocation.start })
    }
}

/// The memory of an argument, with a loan from another library resolved to its address.
pub(crate) enum Memory<'r, 'a> {
    Device(Span<'r>),
    Host(&'r HostMemory<'a>),
}

impl<'a> Region<'a> {
    pub(crate) fn memory(&self) -> Result<Memory<'_, 'a>> {
        match self {
            Self::Device(span) => Ok(Memory::Device(*span)),
            Self::Host(memory) => Ok(Memory::Host(memory)),
            Self::Lent(loan) => loan.span().map(Memory::Device),
        }
    }

    fn device_memory(&self) -> Result<Span<'_>> {
        match self.memory()? {
            Memory::Device(span) if span.allocation.place == MemoryKind::Device => Ok(span),
            _ => Err(Cause::NotOnDevice.into()),
        }
    }

    /// # Safety
    /// The elements stay valid for `'a` or as long as `staging`, for writing too if this is for [`SealedMut`].
    pub(crate) unsafe fn host<T: Element>(elements: *mut [T], staging: Option<Box<dyn Staging + 'a>>) -> Self {
        let layout = Layout::array::<T>(elements.len()).expect("they exist");
        Region::Host(HostMemory { start: elements.cast(), layout, staging, borrow: PhantomData })
    }
}

macro_rules! host_memory {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<T: Element, $($generics)*> Arg<T> for $ty {}
        impl<T: Element, $($generics)*> ArgMut<T> for $ty {}

        impl<T: Element, $($generics)*> Sealed for $ty {
            const ELEMENT: &'static str = T::__NAME;

            fn region(&self) -> Region<'_> {
                // SAFETY: it is borrowed.
                unsafe { Region::host((&raw const self[..]).cast_mut(), None) }
            }

            fn sizes(&self) -> impl Iterator<Item = usize> {
                std::iter::once(self.len())
            }
        }

        impl<T: Element, $($generics)*> SealedMut for $ty {
            fn region_mut(&mut self) -> Region<'_> {
                // SAFETY: it is borrowed mutably.
                unsafe { Region::host(&raw mut self[..], None) }
            }
        }
    )*};
}

host_memory! {
    [] [T];
    [const N: usize] [T; N];
    [] Vec<T>;
}

/// A generic parameter gets no deref coercion, so these let `&x` work where `x` is itself a pointer.
macro_rules! pointers {
    ($($ty:ty),*; mut $($mutable:ty),*) => {
        $(
            impl<T, A: Arg<T> + ?Sized> Arg<T> for $ty {}

            impl<A: Sealed + ?Sized> Sealed for $ty {
                const ELEMENT: &'static str = A::ELEMENT;
                const IS_ON_DEVICE: bool = A::IS_ON_DEVICE;

                fn region(&self) -> Region<'_> {
                    A::region(self)
                }

                fn sizes(&self) -> impl Iterator<Item = usize> {
                    A::sizes(self)
                }
            }
        )*
        $(
            impl<T, A: ArgMut<T> + ?Sized> ArgMut<T> for $mutable {}

            impl<A: SealedMut + ?Sized> SealedMut for $mutable {
                fn region_mut(&mut self) -> Region<'_> {
                    A::region_mut(self)
                }
            }
        )*
    };
}

pointers!(&A, &mut A, Box<A>, Arc<A>; mut &mut A, Box<A>);
