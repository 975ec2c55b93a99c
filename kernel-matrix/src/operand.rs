//! The numbers that tensor cores multiply, each with its instruction.

use kernel_runtime::device;

#[device]
pub(crate) mod operands {
    use kernel_runtime::prelude::*;

    use crate::half::halves::Half;

    /// A type that tensor cores multiply: `f16`, `bf16`, `i8`, or `f32`, which a fragment rounds to TF32.
    pub trait Operand: Element + Sealed {
        /// The accumulator's type: `i32` for `i8`, where it wraps, and otherwise `f32`.
        type Sum: Copy;

        /// The length of a fragment along the axis that a product sums over. That many numbers take 32 bytes.
        const DEPTH: usize;

        /// Converts a word from memory into the form that a fragment holds.
        #[doc(hidden)]
        fn rounded(word: u32) -> u32 {
            word
        }

        #[doc(hidden)]
        fn add_product(sum: Self::Sum, a: Self, b: Self) -> Self::Sum;

        /// Adds a product of 16 × 8.
        ///
        /// # Safety
        /// The target is sm_80 or later, and all 32 lanes are here.
        #[doc(hidden)]
        unsafe fn mma(sums: [Self::Sum; 4], a: [u32; 4], b: [u32; 2]) -> [Self::Sum; 4];
    }

    /// Keeps other types out, since addresses are aligned only for numbers of 1, 2 or 4 bytes.
    pub trait Sealed {}

    impl<T: Half> Sealed for T {}
    impl Sealed for f32 {}
    impl Sealed for i8 {}

    impl<T: Half> Operand for T {
        type Sum = f32;

        const DEPTH: usize = 16;

        fn add_product(sum: f32, a: T, b: T) -> f32 {
            sum + a.to_f32() * b.to_f32()
        }

        unsafe fn mma(mut sums: [f32; 4], a: [u32; 4], b: [u32; 2]) -> [f32; 4] {
            // SAFETY: it only computes, and the caller promises the lanes.
            unsafe {
                if T::IS_BF16 {
                    ptx!(
                        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {{{0}}}, {{{1}}}, {{{2}}}, {{{0}}};",
                        inout(reg) sums, in(reg) a, in(reg) b, options(nomem, sm_80)
                    );
                } else {
                    ptx!(
                        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{{0}}}, {{{1}}}, {{{2}}}, {{{0}}};",
                        inout(reg) sums, in(reg) a, in(reg) b, options(nomem, sm_80)
                    );
                }
            }
            sums
        }
    }

    impl Operand for f32 {
        type Sum = f32;

        const DEPTH: usize = 8;

        /// Rounds to TF32's ten fraction bits, with ties away from zero. The instruction itself would truncate.
        fn rounded(word: u32) -> u32 {
            let rounded = if f32::from_bits(word).is_nan() { 0x7fff_ffff } else { word + 0x1000 };
            rounded & !0x1fff
        }

        fn add_product(sum: f32, a: f32, b: f32) -> f32 {
            sum + a * b
        }

        unsafe fn mma(mut sums: [f32; 4], a: [u32; 4], b: [u32; 2]) -> [f32; 4] {
            // SAFETY: it only computes, and the caller promises the lanes.
            unsafe {
                ptx!(
                    "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {{{0}}}, {{{1}}}, {{{2}}}, {{{0}}};",
                    inout(reg) sums, in(reg) a, in(reg) b, options(nomem, sm_80)
                );
            }
            sums
        }
    }

    impl Operand for i8 {
        type Sum = i32;

        const DEPTH: usize = 32;

        fn add_product(sum: i32, a: i8, b: i8) -> i32 {
            sum.wrapping_add(i32::from(a) * i32::from(b))
        }

        unsafe fn mma(mut sums: [i32; 4], a: [u32; 4], b: [u32; 2]) -> [i32; 4] {
            // SAFETY: it only computes, and the caller promises the lanes.
            unsafe {
                ptx!(
                    "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {{{0}}}, {{{1}}}, {{{2}}}, {{{0}}};",
                    inout(reg) sums, in(reg) a, in(reg) b, options(nomem, sm_80)
                );
            }
            sums
        }
    }

    /// Returns how many numbers fit in a register.
    pub(crate) const fn per_word<T>() -> usize {
        4 / size_of::<T>()
    }

    /// Returns how many numbers fit in 16 bytes, which is what `ldmatrix` and `cp.async` move from one address.
    pub(crate) const fn per_chunk<T>() -> usize {
        16 / size_of::<T>()
    }

    pub(crate) fn zero<T: Operand>() -> T {
        part_of(0, 0)
    }

    pub(crate) fn part_of<T: Operand>(word: u32, part: usize) -> T {
        kernel_runtime::words::join([word >> (8 * size_of::<T>() * part)])
    }

    pub(crate) fn word_of<T: Operand>(each: impl Fn(usize) -> T) -> u32 {
        let mut word = 0;
        #[unroll]
        for part in 0..per_word::<T>() {
            let [bits]: [u32; 1] = kernel_runtime::words::split(each(part));
            word |= bits << (8 * size_of::<T>() * part);
        }
        word
    }
}
