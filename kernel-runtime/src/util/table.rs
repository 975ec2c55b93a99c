//! The functions of a vendor's library, all looked up at once.

/// Declares a table of functions, with `load`. Each type must be the header's.
macro_rules! table {
    ($(#[$doc:meta])* $table:ident, $library:literal { $(fn $name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)* }) => {
        $(#[$doc])*
        #[expect(non_snake_case, reason = "these are the library's names")]
        pub(super) struct $table {
            $(pub(super) $name: unsafe extern "C" fn($($arg: $ty),*) -> $result,)*
        }

        impl $table {
            pub(super) fn load(library: &'static libloading::Library) -> $crate::Result<Self> {
                let missing = |function| $crate::error::Cause::NoFunction { library: $library, function };
                // SAFETY: each type is the header's, and the library is never unloaded.
                Ok(Self { $($name: *unsafe { library.get(stringify!($name)) }.map_err(|_| missing(stringify!($name)))?,)* })
            }
        }
    };
}

pub(crate) use table;
