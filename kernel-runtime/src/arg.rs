//! What the host may pass for a kernel's slice parameters.

use crate::{Buffer, Element, buffer::Allocation};

/// What can be passed for a `&[T]` parameter: a [`Buffer<T>`].
#[diagnostic::on_unimplemented(
    message = "a kernel cannot read `{Self}` as `[{T}]`",
    note = "pass a `Buffer<{T}>`, which `Device::upload` and `Device::zeros` make"
)]
pub trait Arg<T>: Sealed {}

/// What can be passed for a `&mut [T]` or `&[Atomic<T>]` parameter: a [`Buffer<T>`].
#[diagnostic::on_unimplemented(
    message = "a kernel cannot write `{Self}` as `[{T}]`",
    note = "pass a `Buffer<{T}>`, which `Device::upload` and `Device::zeros` make"
)]
pub trait ArgMut<T>: Arg<T> {}

pub(crate) use sealed::{Region, Sealed};

mod sealed {
    pub trait Sealed {
        /// [`Element::__NAME`](crate::Element::__NAME) of its elements.
        const ELEMENT: &'static str;

        fn region(&self) -> Region<'_>;
    }

    /// The elements that an argument stands for.
    pub struct Region<'a> {
        pub(crate) allocation: &'a super::Allocation,
        pub(crate) len: usize,
    }
}

impl<T: Element> Arg<T> for Buffer<T> {}
impl<T: Element> ArgMut<T> for Buffer<T> {}

impl<T: Element> Sealed for Buffer<T> {
    const ELEMENT: &'static str = T::__NAME;

    fn region(&self) -> Region<'_> {
        Region { allocation: &self.allocation, len: self.len() }
    }
}

// A generic parameter gets no deref coercion, so these let `&x` work where `x` is already a reference.
impl<T, A: Arg<T> + ?Sized> Arg<T> for &A {}
impl<T, A: Arg<T> + ?Sized> Arg<T> for &mut A {}
impl<T, A: ArgMut<T> + ?Sized> ArgMut<T> for &mut A {}

impl<A: Sealed + ?Sized> Sealed for &A {
    const ELEMENT: &'static str = A::ELEMENT;

    fn region(&self) -> Region<'_> {
        A::region(self)
    }
}

impl<A: Sealed + ?Sized> Sealed for &mut A {
    const ELEMENT: &'static str = A::ELEMENT;

    fn region(&self) -> Region<'_> {
        A::region(self)
    }
}
