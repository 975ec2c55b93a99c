//! The types that compiled kernels compute with, as bits and in the host's memory.

use std::{
    ptr,
    sync::atomic::{
        AtomicU8, AtomicU16, AtomicU32, AtomicU64,
        Ordering::{self, Relaxed},
    },
};

use half::{bf16, f16};

/// A number, a `bool` or a pointer.
///
/// Each access needs an address that is valid for it and aligned to the type's size, and initialised bytes to read.
#[expect(clippy::missing_safety_doc, reason = "it is the same for all, and stated above")]
pub trait Scalar: Copy {
    /// Gives the scalar's bits, extended with zeros.
    fn widen(self) -> u128;

    /// Makes a scalar from the low bits.
    fn narrow(bits: u128) -> Self;

    /// Reads memory that no other worker writes.
    unsafe fn read(address: *mut u8) -> Self;

    /// Writes memory that no other worker uses.
    unsafe fn write(address: *mut u8, value: Self);

    /// Reads memory that workers may race on.
    unsafe fn load(address: *mut u8) -> Self;

    /// Writes memory that workers may race on.
    unsafe fn store(address: *mut u8, value: Self);
}

/// Implements `Scalar`. Each row has a type, the unsigned integer and the atomic that hold it, and the conversions to
/// and from those.
macro_rules! scalars {
    ($($ty:ty: $bits:ty, $atomic:ty, |$x:ident| $to:expr, $from:expr;)*) => {$(
        impl Scalar for $ty {
            #[inline]
            fn widen(self) -> u128 {
                let $x = self;
                $to as u128
            }

            #[inline]
            fn narrow(bits: u128) -> Self {
                let $x = bits as $bits;
                $from
            }

            #[inline]
            unsafe fn read(address: *mut u8) -> Self {
                // SAFETY: the caller's promise.
                let $x = unsafe { *(address as *const $bits) };
                $from
            }

            #[inline]
            unsafe fn write(address: *mut u8, $x: Self) {
                // SAFETY: the caller's promise.
                unsafe { *(address as *mut $bits) = $to };
            }

            #[inline]
            unsafe fn load(address: *mut u8) -> Self {
                // SAFETY: the caller's promise.
                let $x = unsafe { &*(address as *const $atomic) }.load(Relaxed);
                $from
            }

            #[inline]
            unsafe fn store(address: *mut u8, $x: Self) {
                // SAFETY: the caller's promise.
                unsafe { &*(address as *const $atomic) }.store($to, Relaxed);
            }
        }
    )*};
}

scalars! {
    bool: u8, AtomicU8, |x| x as u8, x != 0;
    u8: u8, AtomicU8, |x| x, x;
    u16: u16, AtomicU16, |x| x, x;
    u32: u32, AtomicU32, |x| x, x;
    u64: u64, AtomicU64, |x| x, x;
    u128: u128, Halves, |x| x, x;
    i8: u8, AtomicU8, |x| x as u8, x as i8;
    i16: u16, AtomicU16, |x| x as u16, x as i16;
    i32: u32, AtomicU32, |x| x as u32, x as i32;
    i64: u64, AtomicU64, |x| x as u64, x as i64;
    i128: u128, Halves, |x| x as u128, x as i128;
    f16: u16, AtomicU16, |x| x.to_bits(), f16::from_bits(x);
    bf16: u16, AtomicU16, |x| x.to_bits(), bf16::from_bits(x);
    f32: u32, AtomicU32, |x| x.to_bits(), f32::from_bits(x);
    f64: u64, AtomicU64, |x| x.to_bits(), f64::from_bits(x);
    *mut u8: u64, AtomicU64, |x| x.expose_provenance() as u64, ptr::with_exposed_provenance_mut(x as usize);
}

/// Stands in for a 128-bit atomic. A race may mix two values' halves, which is as unspecified as any other outcome.
#[repr(C)]
struct Halves {
    low: AtomicU64,
    high: AtomicU64,
}

impl Halves {
    #[inline]
    fn load(&self, order: Ordering) -> u128 {
        u128::from(self.high.load(order)) << 64 | u128::from(self.low.load(order))
    }

    #[inline]
    fn store(&self, value: u128, order: Ordering) {
        self.low.store(value as u64, order);
        self.high.store((value >> 64) as u64, order);
    }
}
