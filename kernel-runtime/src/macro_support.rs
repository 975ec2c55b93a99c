//! What the macros' output uses to gather `#[device]` items and to have rustc confirm the compiler's conclusions.

/// Answers for a name that has no `#[device]` macro.
#[doc(hidden)]
#[macro_export]
macro_rules! __not_device {
    ([$next:path, $($rest:tt)*] $($request:tt)*) => { $next! { [$($rest)*] $($request)* {} } };
}

/// Makes items come from a macro, which changes what they may shadow.
#[doc(hidden)]
#[macro_export]
macro_rules! __emit {
    ($($items:tt)*) => { $($items)* };
}

/// Type-checks only if the value is an `Inferred`. It learns nothing about `T` from that, so rustc infers as it would
/// have without it.
pub const fn confirm<Inferred, T: Primitive<Itself: SameAs<Inferred>>>(value: T) -> T {
    value
}

/// A number, a `bool` or a `char`.
#[diagnostic::on_unimplemented(
    message = "rustc gives this the type `{Self}`, which is not what GPU code took it for",
    note = "write the type out, or call the function by its full path"
)]
pub trait Primitive {
    /// The same type, but only once it is known.
    type Itself;
}

macro_rules! primitives {
    ($($ty:ty)*) => {$(
        impl Primitive for $ty {
            type Itself = Known<$ty>;
        }
    )*};
}

primitives!(bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

/// A type that rustc has settled on.
pub struct Known<T>(T);

/// Holds if rustc and the compiler agree.
#[diagnostic::on_unimplemented(
    message = "GPU code took this for a `{T}`, but rustc gives it another type",
    note = "write the type out, or call the function by its full path"
)]
pub trait SameAs<T> {}

impl<T> SameAs<T> for Known<T> {}

/// Cannot be evaluated if rustc failed to infer `R`.
pub const fn size_of_output<R>(_: &impl FnOnce() -> R) -> usize {
    size_of::<R>()
}

/// Stands for a value in code that never runs.
pub fn unreachable<T>() -> T {
    unreachable!("a kernel that did not compile was called")
}
