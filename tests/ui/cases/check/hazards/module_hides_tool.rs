use kernel_runtime::prelude::*;

mod rustfmt {
    pub use core::prelude::v1::test as skip;
}

#[device]
fn value() -> u32 {
    1
}

#[device]
fn outer() -> u32 {
    #[rustfmt::skip]
    fn value() -> u32 { 2 }
    value()
}

fn main() {}
