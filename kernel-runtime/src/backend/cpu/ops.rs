//! The functions that a kernel's CPU code calls for the operations that Rust has no short spelling for.

pub use kernel_abi::float::*;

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

/// Views the memory at `address` as an atomic cell.
///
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

/// Defines fused multiply-add for a float type. A build for x86-64 may not assume the FMA instruction, so `mul_add` is
/// a call there, and costs several times a kernel's other arithmetic.
macro_rules! fused {
    ($($name:ident, $in_row:ident: $ty:ty, $instruction:literal;)*) => {$(
        /// `a * b + c`, rounded once. `is_instruction` says that the caller is compiled for a processor with FMA.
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

#[test]
fn fused_operations_round_once() {
    assert_eq!(fma_f32(4097.0, 4097.0, -16_785_408.0), 1.0);
    assert_eq!(fma_f64(134_217_729.0, 134_217_729.0, -18_014_398_777_917_440.0), 1.0);
    assert_eq!((fma_f32(2.0, 3.0, 5.0), fma_f64(2.0, 3.0, 5.0)), (11.0, 11.0));
}
