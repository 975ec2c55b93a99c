//! Lets `reflect!` reach a kernel's code. It calls the host function with placeholders, and never launches the result.

use std::{iter, marker::PhantomData};

use super::embedded_kernel::EmbeddedKernel;
use crate::{
    Arg, ArgMut, Call, Element, Kernel, Tensor,
    lang::params::Value,
    memory::arg::{Region, Sealed, SealedMut},
};

/// The kernel that this host function calls.
pub fn kernel_of<Args>(function: impl HostFunction<Args>) -> Kernel {
    function.call().kernel()
}

/// Wraps the code of a `#[device]` function, which has been compiled as a kernel that nothing can launch.
pub fn kernel_with(embedded: &'static EmbeddedKernel) -> Kernel {
    Kernel(embedded.code())
}

/// The function that `#[kernel]` leaves for the host.
#[diagnostic::on_unimplemented(
    message = "`reflect!` takes a safe `#[kernel]` or a `#[device]` function, and this is neither",
    note = "for an `unsafe` kernel, or one with more than 32 parameters, call it and use `Call::kernel`"
)]
pub trait HostFunction<Args> {
    /// Calls the function with placeholder arguments.
    fn call(self) -> Call<'static>;
}

macro_rules! host_functions {
    (@one $($arg:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<Function: FnOnce($($arg),*) -> Call<'static>, $($arg: PlaceholderArg),*> HostFunction<($($arg,)*)> for Function {
            fn call(self) -> Call<'static> {
                self($($arg::new()),*)
            }
        }
    };
    ($($first:ident $($rest:ident)*)?) => {
        host_functions!(@one $($first $($rest)*)?);
        $(host_functions!($($rest)*);)?
    };
}

host_functions!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z A2 B2 C2 D2 E2 F2);

/// A placeholder for an argument. Only one impl is for a reference of each kind, so rustc infers that every `impl Arg`
/// is [`Nothing`].
pub trait PlaceholderArg {
    fn new() -> Self;
}

impl<T: Value> PlaceholderArg for T {
    fn new() -> Self {
        T::example()
    }
}

impl<T> PlaceholderArg for &'static Nothing<T> {
    fn new() -> Self {
        &Nothing(PhantomData)
    }
}

impl<T> PlaceholderArg for &'static mut Nothing<T> {
    fn new() -> Self {
        // It has no size, so this allocates nothing.
        Box::leak(Box::new(Nothing(PhantomData)))
    }
}

/// An empty slice of `T`, or an empty `T` that is a tensor.
pub struct Nothing<T>(PhantomData<T>);

impl<T: Contents> Arg<T> for Nothing<T> {}
impl<T: Contents> ArgMut<T> for Nothing<T> {}

impl<T: Contents> Sealed for Nothing<T> {
    const ELEMENT: &'static str = T::ELEMENT;

    fn region(&self) -> Region<'_> {
        <[u8; 0]>::region(&[])
    }

    fn sizes(&self) -> impl Iterator<Item = usize> {
        iter::repeat_n(0, T::SIZES)
    }
}

impl<T: Contents> SealedMut for Nothing<T> {
    fn region_mut(&mut self) -> Region<'_> {
        <[u8; 0]>::region_mut(&mut [])
    }
}

/// The `T` of an `Arg<T>`.
pub trait Contents {
    const ELEMENT: &'static str;
    /// The number of sizes that follow the argument's address.
    const SIZES: usize;
}

impl<T: Element> Contents for T {
    const ELEMENT: &'static str = T::__NAME;
    const SIZES: usize = 1;
}

impl<T: Element, const N: usize> Contents for Tensor<T, N> {
    const ELEMENT: &'static str = T::__NAME;
    const SIZES: usize = 2 * N;
}
