use kernel_runtime::prelude::*;

macro_rules! panic {
    ($message:literal, $($value:tt)+) => {
        return 7
    };
    ($($message:tt)*) => {
        std::panic!($($message)*)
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
