//! The items that the macros' output uses to gather `#[device]` items, to show errors, and to find a generic kernel's
//! instance.

pub(crate) mod embedded_kernel;
pub(crate) mod placeholder;
pub(crate) mod signature;

/// Answers for a name that has no `#[device]` macro.
#[doc(hidden)]
#[macro_export]
macro_rules! __not_device {
    ([$next:path, $($rest:tt)*] $($request:tt)*) => { $next! { [$($rest)*] $($request)* {} } };
}

/// Stands for a name in every namespace but that of macros.
pub struct NotAMacro;

/// Stands for a name in the namespace of values only.
pub fn not_a_module() {}

/// The fallback for a path that names no module.
pub mod nowhere {}

/// Makes items come from a macro, which changes what they may shadow.
#[doc(hidden)]
#[macro_export]
macro_rules! __emit {
    ($($items:tt)*) => { $($items)* };
}

/// The types that are primitive to the compiler.
pub mod primitive {
    pub use std::primitive::*;

    pub use half::{bf16, f16};
}

/// Gives the size of a closure's result, which cannot be evaluated if rustc failed to infer `R`.
pub const fn size_of_output<R>(_: &impl FnOnce() -> R) -> usize {
    size_of::<R>()
}

/// Stands for a value in code that never runs.
pub fn unreachable<T>() -> T {
    unreachable!("a kernel that did not compile was called")
}

/// Holds if a primitive type's name has not been given to another type.
#[diagnostic::on_unimplemented(
    message = "`{Primitive}` means `{Self}` here, but in GPU code it always means the primitive type",
    label = "rename the type that hides it"
)]
pub trait IsPrimitive<Primitive: ?Sized> {
    /// A constant that generated code mentions, so that rustc checks the bound.
    const YES: () = ();
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> IsPrimitive<T> for T {}

/// The crates that the first segment of a path into the library is taken for.
pub mod crates {
    pub use {crate as kernel_runtime, core, std};
}

/// The macros and derives that the compiler takes their names for.
pub mod std_macros {
    pub use std::{prelude::v1::*, *};

    pub use kernel_macros::Element;

    pub use crate::ptx;
}

/// Reborrows a shared reference, as passing it to a function does.
pub fn reborrow<T: ?Sized>(reference: &T) -> &T {
    reference
}

/// Reborrows a mutable reference, as passing it to a function does.
pub fn reborrow_mut<T: ?Sized>(reference: &mut T) -> &mut T {
    reference
}

/// A kernel's types have no references, so lifetimes do not matter.
pub use typeid::of as type_id;

/// Compares the size and the alignment of two types. The result is false only if the types differ.
pub const fn has_layout_of<T, Listed>() -> bool {
    size_of::<T>() == size_of::<Listed>() && align_of::<T>() == align_of::<Listed>()
}

/// Compares `T`, the element of `A`, with `Listed` by layout and name. The result is false only if the types differ.
pub const fn may_hold<T, A: crate::Arg<T> + ?Sized, Listed: crate::Element>() -> bool {
    has_layout_of::<T, Listed>() && A::ELEMENT.eq_ignore_ascii_case(Listed::__NAME)
}

/// Finds the instance of a kernel that has these generic arguments.
///
/// # Panics
/// If none has. The build has already failed, unless it is for a target where `signature::directives!` does nothing.
#[inline]
#[track_caller]
pub fn find_instance<const N: usize>(kernel: &str, args: &[&dyn std::fmt::Display], is_match: [bool; N]) -> usize {
    is_match.iter().position(|&is_match| is_match).unwrap_or_else(|| {
        let args: Vec<_> = args.iter().map(ToString::to_string).collect();
        panic!(
            "`{kernel}::<{}>` is not a listed instance; add it to `#[kernel(..)]`, or use `instantiate!`",
            args.join(", ")
        )
    })
}
