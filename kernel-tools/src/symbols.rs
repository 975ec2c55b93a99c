//! Binds the functions of a library that is loaded at run time. Every vendor's library is bound by
//! [`function_table!`](crate::function_table).

use std::{ffi::c_void, fmt, ptr::NonNull};

/// A loaded library, in which functions can be looked up.
pub trait Symbols {
    /// Finds the address of a function.
    fn address(&self, name: &str) -> Option<NonNull<c_void>>;
}

impl Symbols for libloading::Library {
    fn address(&self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: any symbol's address is a pointer.
        NonNull::new(*unsafe { self.get::<*mut c_void>(name) }.ok()?)
    }
}

/// The name of a function that a library lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MissingFunction(pub &'static str);

impl fmt::Display for MissingFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it has no function {}", self.0)
    }
}

impl std::error::Error for MissingFunction {}

/// Declares a struct of a C library's functions, with a field and an `unsafe` method for each.
///
/// `load` looks them all up in a library's [`Symbols`], and fails with the first [`MissingFunction`]. A table that ends
/// in `else STATUS` cannot fail to load: a function that is missing, or whose library is, returns that status when
/// called.
///
/// A call is sound only if the declared types are the header's, and the library is still loaded.
///
/// ```
/// kernel_tools::function_table! {
///     struct Math {
///         fn cbrt(x: f64) -> f64;
///         fn not_in_any_libm(x: f64) -> f64;
///     } else f64::NAN
/// }
///
/// let library = unsafe { libloading::Library::new("libm.so.6") }.unwrap();
/// let math = Math::load(Some(&library));
/// assert_eq!(unsafe { math.cbrt(8.0) }, 2.0);
/// assert!(unsafe { math.not_in_any_libm(8.0) }.is_nan());
/// ```
#[macro_export]
macro_rules! function_table {
    ($(#[$meta:meta])* $vis:vis struct $table:ident { $(fn $name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)* }) => {
        $crate::function_table!(@declare $(#[$meta])* $vis $table { $($name($($arg: $ty),*) -> $result;)* });

        impl $table {
            $vis fn load(library: &impl $crate::Symbols) -> Result<Self, $crate::MissingFunction> {
                Ok(Self {$(
                    $name: $crate::function_table!(@find library, $name($($ty),*) -> $result)
                        .ok_or($crate::MissingFunction(stringify!($name)))?,
                )*})
            }
        }
    };
    (
        $(#[$meta:meta])*
        $vis:vis struct $table:ident { $(fn $name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)* } else $status:expr
    ) => {
        $crate::function_table!(@declare $(#[$meta])* $vis $table { $($name($($arg: $ty),*) -> $result;)* });

        impl $table {
            $vis fn load(library: Option<&impl $crate::Symbols>) -> Self {
                Self {$(
                    $name: {
                        extern "C" fn missing($(_: $ty),*) -> $result {
                            $status
                        }
                        library.and_then(|it| $crate::function_table!(@find it, $name($($ty),*) -> $result)).unwrap_or(missing)
                    },
                )*}
            }
        }
    };
    (@declare $(#[$meta:meta])* $vis:vis $table:ident { $($name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)* }) => {
        $(#[$meta])*
        #[allow(non_snake_case, reason = "these are the library's names")]
        $vis struct $table {
            $($vis $name: unsafe extern "C" fn($($arg: $ty),*) -> $result,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments, reason = "these are the library's signatures")]
        #[allow(dead_code, reason = "some functions are only passed on as pointers")]
        impl $table {$(
            #[inline]
            $vis unsafe fn $name(&self, $($arg: $ty),*) -> $result {
                // SAFETY: the caller keeps the library's terms.
                unsafe { (self.$name)($($arg),*) }
            }
        )*}
    };
    (@find $library:ident, $name:ident($($ty:ty),*) -> $result:ty) => {
        $crate::Symbols::address($library, stringify!($name)).map(|address| {
            // SAFETY: an address that is not null is a valid function pointer, which only `unsafe` code can call.
            unsafe { std::mem::transmute::<std::ptr::NonNull<std::ffi::c_void>, unsafe extern "C" fn($($ty),*) -> $result>(address) }
        })
    };
}
