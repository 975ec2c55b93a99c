use kernel_runtime::prelude::*;

#[device]
mod steps {
    pub trait Step<T: Copy> {}
}

mod all {
    pub use crate::steps::Step;
}

#[device]
fn take(_: impl all::Step<u8>) {}

fn main() {}
