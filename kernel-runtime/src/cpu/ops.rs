//! The operations of a kernel that Rust has no short spelling for.

/// An address in any memory.
pub type Ptr = *mut u8;

/// The only constant pointer.
pub const NULL: Ptr = std::ptr::null_mut();

/// The number of lanes in a warp.
pub const WARP_SIZE: u32 = super::WARP_SIZE as u32;

/// `base + index * stride`, in bytes. It may be computed ahead of the check that keeps it in bounds.
#[inline]
pub fn offset(base: Ptr, index: isize, stride: usize) -> Ptr {
    base.wrapping_offset(index.wrapping_mul(stride as isize))
}

/// `a == b`.
#[inline]
pub fn equal<T: PartialEq>(a: T, b: T) -> bool {
    a == b
}

/// Unlike std's `min` and `max`, these fix the result for two zeros, as a GPU does.
macro_rules! min_max {
    ($($name:ident: $ty:ty, $wins:tt, $merge:tt;)*) => {$(
        /// A NaN loses to a number, and -0.0 is less than 0.0.
        #[inline]
        pub fn $name(a: $ty, b: $ty) -> $ty {
            if a == b {
                <$ty>::from_bits(a.to_bits() $merge b.to_bits())
            } else if b $wins a || a.is_nan() {
                b
            } else {
                a
            }
        }
    )*};
}

min_max! {
    min_f32: f32, <, |;
    min_f64: f64, <, |;
    max_f32: f32, >, &;
    max_f64: f64, >, &;
}
