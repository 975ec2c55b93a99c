//! Epilogues: the steps that a matrix product applies to each sum before it stores it.

use kernel_runtime::device;

#[device]
pub(crate) mod epilogues {
    use kernel_runtime::{prelude::*, target};

    /// The last step of a fused product. It is passed to the kernel by value, so it may have fields.
    pub trait Epilogue: Copy {
        /// Returns the element at `row` and `column`, whose sum and bias add up to `value`.
        fn apply(&self, value: f32, row: usize, column: usize) -> f32;
    }

    /// Leaves the value as it is.
    #[derive(Clone, Copy, Debug)]
    pub struct Identity;

    impl Epilogue for Identity {
        fn apply(&self, value: f32, _: usize, _: usize) -> f32 {
            value
        }
    }

    /// The Gaussian error linear unit, in its `tanh` form.
    #[derive(Clone, Copy, Debug)]
    pub struct Gelu;

    impl Epilogue for Gelu {
        fn apply(&self, value: f32, _: usize, _: usize) -> f32 {
            // The square root of 2 / π, and 0.044715 times that.
            let (inner, half) = (value * (0.797_884_6 + 0.035_677_407 * (value * value)), 0.5 * value);
            half * quick_tanh(inner) + half
        }
    }

    /// Approximates `tanh` with a relative error of at most 2^-11, which is the precision of an `f16`.
    fn quick_tanh(x: f32) -> f32 {
        if target::sm() < 75 {
            return x.tanh();
        }
        let tanh;
        // SAFETY: it only computes.
        unsafe { ptx!("tanh.approx.f32 {}, {};", out(reg) tanh, in(reg) x, options(pure, nomem)) };
        tanh
    }
}
