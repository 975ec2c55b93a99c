//! The two 16-bit float types, which registers hold in pairs.

use kernel_runtime::device;

#[device]
pub(crate) mod halves {
    use kernel_runtime::{prelude::*, target};

    /// A half-precision float: `f16` or `bf16`.
    pub trait Half: Float + Element {
        /// Whether the type is `bf16`, and not `f16`.
        const IS_BF16: bool;
    }

    impl Half for f16 {
        const IS_BF16: bool = false;
    }

    impl Half for bf16 {
        const IS_BF16: bool = true;
    }

    /// Rounds two numbers, and gives them as memory would hold them.
    pub fn pack<T: Half>(first: f32, second: f32) -> u32 {
        if target::sm() < 80 {
            let [pair]: [u32; 1] = kernel_runtime::words::split([T::from_f32(first), T::from_f32(second)]);
            return pair;
        }
        let pair;
        // SAFETY: it only computes.
        unsafe {
            if T::IS_BF16 {
                ptx!("cvt.rn.bf16x2.f32 {}, {}, {};", out(reg) pair, in(reg) second, in(reg) first, options(pure, nomem));
            } else {
                ptx!("cvt.rn.f16x2.f32 {}, {}, {};", out(reg) pair, in(reg) second, in(reg) first, options(pure, nomem));
            }
        }
        pair
    }
}
