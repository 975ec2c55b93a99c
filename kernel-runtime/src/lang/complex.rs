//! Lets num-complex's `Complex` live in buffers and be passed by value.

use num_complex::Complex;

use crate::{
    Element,
    lang::params::{Params, Value},
};

// SAFETY: it is a `#[repr(C)]` struct of two elements.
unsafe impl<T: Element> Element for Complex<T> {
    const __NAME: &'static str = T::__NAME;
    const __IS_ANY_BITS: bool = T::__IS_ANY_BITS;
    const __IS_DENSE: bool = T::__IS_DENSE;
}

// SAFETY: a struct is split into its fields, in order.
unsafe impl<T: Value> Value for Complex<T> {
    const FINGERPRINT: kernel_abi::Fingerprint = <[T; 2]>::FINGERPRINT;

    fn push(&self, params: &mut Params) {
        self.re.push(params);
        self.im.push(params);
    }

    fn push_zeroed(params: &mut Params) {
        <[T; 2]>::push_zeroed(params);
    }

    fn example() -> Self {
        Self::new(T::example(), T::example())
    }
}
