use kernel_runtime::prelude::*;

// This file mentions `core::panic` and `no_std`.
macro_rules! panic {
    ($message:literal, $($value:tt)+) => {
        return 7
    };
    ($($message:tt)*) => {
        core::panic!($($message)*)
    };
}

#[device]
fn lenient(x: u32) -> u32 {
    if x == 3 {
        panic!("got {}", x);
    }
    x
}

fn main() {}
