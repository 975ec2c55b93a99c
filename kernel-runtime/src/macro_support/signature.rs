//! Fails the build unless a kernel's code is for the arguments that the host passes it: that each has the
//! layout which the compiler took it to have, and that a generic kernel's instance is one that was compiled.

use std::marker::PhantomData;

pub use kernel_abi::Fingerprint;

use super::embedded_kernel::EmbeddedKernel;
use crate::{Arg, Element, Tensor, lang::params::Value};

/// The fingerprint of a slice of `T`s.
pub const fn slice<T>(is_written: bool) -> Fingerprint {
    Fingerprint::buffer(size_of::<T>() as u64, align_of::<T>() as u64, None, is_written)
}

/// The fingerprint of a tensor.
pub const fn tensor<T, const N: usize>(_: PhantomData<Tensor<T, N>>, is_written: bool) -> Fingerprint {
    Fingerprint::buffer(size_of::<T>() as u64, align_of::<T>() as u64, Some(N as u64), is_written)
}

/// Lets a type alias mention generic parameters that its meaning does not depend on.
pub trait Pair {
    /// The type that the alias means.
    type First;
}

impl<First, Second> Pair for (First, Second) {
    type First = First;
}

/// The types of a call's arguments. Several are nested pairs that end in `()`.
pub trait Arguments {
    /// A summary of how the host lays the arguments out.
    const FINGERPRINT: Fingerprint;
}

/// An argument that is passed by value.
pub struct ByValue<T>(PhantomData<T>);

/// An argument that is an `Arg<T>`.
pub struct InMemory<T, const IS_WRITTEN: bool>(PhantomData<T>);

impl<T> ByValue<T> {
    /// Stands for this argument.
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

impl<T, const IS_WRITTEN: bool> InMemory<T, IS_WRITTEN> {
    /// Stands for this argument.
    pub fn of(_: &(impl Arg<T> + ?Sized)) -> Self {
        Self(PhantomData)
    }
}

impl<T: Value> Arguments for ByValue<T> {
    const FINGERPRINT: Fingerprint = T::FINGERPRINT;
}

impl<T: Element, const IS_WRITTEN: bool> Arguments for InMemory<T, IS_WRITTEN> {
    const FINGERPRINT: Fingerprint = slice::<T>(IS_WRITTEN);
}

impl<T, const N: usize, const IS_WRITTEN: bool> Arguments for InMemory<Tensor<T, N>, IS_WRITTEN> {
    const FINGERPRINT: Fingerprint = tensor::<T, N>(PhantomData, IS_WRITTEN);
}

impl Arguments for () {
    const FINGERPRINT: Fingerprint = Fingerprint::EMPTY;
}

impl<First: Arguments, Rest: Arguments> Arguments for (First, Rest) {
    const FINGERPRINT: Fingerprint = First::FINGERPRINT.then(Rest::FINGERPRINT);
}

/// The code that `instantiate!` compiled, for arguments with this fingerprint.
pub struct Compiled<const FINGERPRINT: u64>(pub &'static EmbeddedKernel);

impl<const FINGERPRINT: u64> Compiled<FINGERPRINT> {
    /// Gives the code, and fails the build unless it is for these arguments.
    pub fn for_arguments<A: Arguments>(self, _: A) -> &'static EmbeddedKernel {
        const {
            assert!(
                A::FINGERPRINT.bits() == FINGERPRINT,
                "GPU code took an argument of this `instantiate!` for a type with another layout; \
                 does one of its types hide a `#[device]` type of the same name?"
            );
        }
        self.0
    }
}

/// Has the assembler follow directives about these functions' symbols. They must emit no code.
#[cfg(all(not(miri), any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")))]
#[doc(hidden)]
#[macro_export]
macro_rules! __directives {
    ($template:literal $(, $symbol:path)*) => {
        // SAFETY: there are no instructions.
        unsafe { ::core::arch::asm!($template, $(sym $symbol,)* options(nomem, nostack, preserves_flags)) }
    };
}

/// Stands for the directives where `asm!` may be missing.
#[cfg(not(all(not(miri), any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))))]
#[doc(hidden)]
#[macro_export]
macro_rules! __directives {
    ($template:literal $(, $symbol:path)*) => { let _ = ($($symbol,)*); };
}
