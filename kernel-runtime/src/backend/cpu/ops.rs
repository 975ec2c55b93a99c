//! The operations of a kernel that Rust has no short spelling for.

use half::{bf16, f16};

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

/// # Safety
/// The address is valid and aligned for a `T` while the result lives.
#[inline]
pub unsafe fn atomic<'a, T>(address: Ptr) -> &'a crate::Atomic<T> {
    // SAFETY: the caller's promise.
    unsafe { &*address.cast() }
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

/// A build for x86-64 may not assume the instruction, so `mul_add` is a call there, and costs several times a kernel's
/// other arithmetic.
macro_rules! fused {
    ($($name:ident, $in_row:ident: $ty:ty, $instruction:literal;)*) => {$(
        /// `is_instruction` says that the caller is compiled for a processor that has it.
        #[cfg_attr(not(debug_assertions), inline(always))]
        pub fn $in_row(a: $ty, b: $ty, c: $ty, is_instruction: bool) -> $ty {
            if is_instruction { a.mul_add(b, c) } else { $name(a, b, c) }
        }

        /// `a * b + c`, rounded once.
        #[inline]
        pub fn $name(a: $ty, b: $ty, c: $ty) -> $ty {
            // Unoptimised, asking for the instruction costs more than the call.
            #[cfg(all(target_arch = "x86_64", not(target_feature = "fma"), any(test, not(debug_assertions))))]
            if std::is_x86_feature_detected!("fma") {
                let sum;
                // SAFETY: the processor has the instruction, which touches only these registers. It is not `pure`, so
                // that it cannot be moved ahead of the test.
                unsafe {
                    std::arch::asm!(
                        concat!($instruction, " {}, {}, {}"),
                        inlateout(xmm_reg) c => sum,
                        in(xmm_reg) a,
                        in(xmm_reg) b,
                        options(nomem, nostack),
                    );
                }
                return sum;
            } else {
                std::hint::cold_path();
            }
            a.mul_add(b, c)
        }
    )*};
}

fused! {
    fma_f32, fma_in_row_f32: f32, "vfmadd231ss";
    fma_f64, fma_in_row_f64: f64, "vfmadd231sd";
}

/// `a * b + c`, rounded once.
#[inline]
pub fn fma_f16(a: f16, b: f16, c: f16) -> f16 {
    f16::from_f32(fma_to_odd(a.into(), b.into(), c.into()))
}

/// `a * b + c`, rounded once.
#[inline]
pub fn fma_bf16(a: bf16, b: bf16, c: bf16) -> bf16 {
    bf16::from_f32(fma_to_odd(a.into(), b.into(), c.into()))
}

/// Of halves. An inexact result has its last bit set, so that it rounds to a half as the exact one would.
fn fma_to_odd(a: f64, b: f64, c: f64) -> f32 {
    let product = a * b;
    let sum = product + c;
    let lost = if product.abs() >= c.abs() { (product - sum) + c } else { (c - sum) + product };
    let nearest = sum as f32;
    match (sum - f64::from(nearest)) + lost {
        _ if nearest.to_bits() % 2 == 1 || !nearest.is_finite() => nearest,
        rest if rest > 0.0 => nearest.next_up(),
        rest if rest < 0.0 => nearest.next_down(),
        _ => nearest,
    }
}

/// Zero for a subnormal.
#[inline]
pub fn flush(x: f32) -> f32 {
    if x.abs() < f32::MIN_POSITIVE { 0f32.copysign(x) } else { x }
}

/// As much of a result as a GPU's seeds have.
#[inline]
pub fn high_word(x: f64) -> f64 {
    f64::from_bits(x.to_bits() >> 32 << 32)
}

/// `1 / sqrt(x)`.
#[inline]
pub fn rsqrt_f32(x: f32) -> f32 {
    f64::from(x).sqrt().recip() as f32
}

/// `1 / sqrt(x)`.
#[inline]
pub fn rsqrt_f64(x: f64) -> f64 {
    x.sqrt().recip()
}

#[test]
fn fused_operations_round_once() {
    assert_eq!(fma_f32(4097.0, 4097.0, -16_785_408.0), 1.0);
    assert_eq!(fma_f64(134_217_729.0, 134_217_729.0, -18_014_398_777_917_440.0), 1.0);
    // The product is halfway between two values, and only the tiny term decides.
    let [a, b, tiny] = [1.5, 1.0078125, -1e-30].map(bf16::from_f32);
    assert_eq!([tiny, -tiny].map(|c| fma_bf16(a, b, c).to_f32()), [1.5078125, 1.515625]);
    assert_eq!((fma_f32(2.0, 3.0, 5.0), fma_f64(2.0, 3.0, 5.0)), (11.0, 11.0));
}
