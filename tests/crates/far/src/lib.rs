//! The test suite does not depend on this crate, but its kernels run this code.
#![forbid(unsafe_code)]

use kernel_runtime::prelude::*;

#[device]
const FACTOR: u32 = 3;

#[device]
pub fn triple(x: u32) -> u32 {
    x * FACTOR
}

#[device]
pub mod monoid {
    pub trait Monoid<T> {
        const IDENTITY: T;

        fn combine(a: T, b: T) -> T;
    }

    pub struct Sum;

    impl Monoid<u32> for Sum {
        const IDENTITY: u32 = 0;

        fn combine(a: u32, b: u32) -> u32 {
            a + b
        }
    }
}
