//! Numbers that many threads update at once.

use std::{cell::UnsafeCell, sync::atomic::Ordering};

use crate::thread::only_in_kernels;

/// A number in a buffer or in shared memory that threads update atomically.
///
/// A kernel takes `&[Atomic<T>]`, for which the host passes a buffer of `T`. Its methods exist only inside kernels.
#[repr(transparent)]
pub struct Atomic<T>(UnsafeCell<T>);

/// The integers of up to 64 bits, and the floats.
#[diagnostic::on_unimplemented(message = "there is no `Atomic<{Self}>`; use an integer of up to 64 bits, or a float")]
pub trait AtomicNumber: Copy {}

macro_rules! numbers {
    ($($ty:ty)*) => {$(impl AtomicNumber for $ty {})*};
}

numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
impl<T: crate::Float> AtomicNumber for T {}

impl<T: AtomicNumber> Atomic<T> {
    /// Adds to the number, and returns its old value. Integers wrap.
    #[track_caller]
    pub fn fetch_add(&self, value: T, order: Ordering) -> T {
        let _ = (value, order);
        only_in_kernels("fetch_add")
    }
}
