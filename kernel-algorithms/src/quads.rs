//! Vectorised access to rows of `f32`s: 16 bytes at a time where they are aligned, and one by one where they are not.

use kernel_runtime::prelude::*;

#[device]
pub(crate) mod quad {
    use kernel_runtime::prelude::*;

    #[derive(Clone, Copy, Element)]
    #[repr(C, align(16))]
    pub(crate) struct Quad(pub(crate) [f32; 4]);

    /// The floats that one memory access moves: a single `f32`, or a [`Quad`].
    pub(crate) trait Floats: Copy {
        const LEN: usize;

        fn at(self, i: usize) -> f32;
        fn from_fn(each: impl Fn(usize) -> f32) -> Self;
    }

    impl Floats for f32 {
        const LEN: usize = 1;

        fn at(self, _: usize) -> f32 {
            self
        }
        fn from_fn(each: impl Fn(usize) -> f32) -> Self {
            each(0)
        }
    }

    impl Floats for Quad {
        const LEN: usize = 4;

        fn at(self, i: usize) -> f32 {
            self.0[i]
        }
        fn from_fn(each: impl Fn(usize) -> f32) -> Self {
            Quad([each(0), each(1), each(2), each(3)])
        }
    }
}
