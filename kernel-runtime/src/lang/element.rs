//! The types that buffers hold.

use half::{bf16, f16};

/// Plain data that can live in a [`Buffer`](crate::Buffer): numbers, `bool`, arrays of elements, and `#[repr(C)]`
/// structs with `#[derive(Element)]`.
///
/// # Safety
/// The type must have a layout that the language fixes, hold no pointers, and be valid whenever each of its numbers and
/// `bool`s is, so in particular when all its bytes are zero. It may have padding.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an element of a buffer",
    note = "elements are numbers, `bool`, arrays of elements, and `#[repr(C)]` structs with `#[derive(Element)]`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// Tells most types apart in a constant, where `TypeId`s cannot be compared.
    #[doc(hidden)]
    const __NAME: &'static str = "";

    /// Whether every bit pattern is a value of this type.
    #[doc(hidden)]
    const __IS_ANY_BITS: bool = false;

    /// Whether this type has no padding.
    #[doc(hidden)]
    const __IS_DENSE: bool = false;
}

macro_rules! elements {
    ($($ty:ty)*) => {$(
        // SAFETY: a primitive, for which zero is a value.
        unsafe impl Element for $ty {
            const __NAME: &'static str = stringify!($ty);
            const __IS_ANY_BITS: bool = !matches!(Self::__NAME.as_bytes(), b"bool");
            const __IS_DENSE: bool = true;
        }
    )*};
}

elements!(bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f16 bf16 f32 f64);

// SAFETY: an array is its elements side by side, and nothing else.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const __NAME: &'static str = T::__NAME;
    const __IS_ANY_BITS: bool = T::__IS_ANY_BITS;
    const __IS_DENSE: bool = T::__IS_DENSE;
}
