use kernel_runtime::prelude::*;

mod inner {
    #[kernel_runtime::device]
    pub fn gain(x: u32) -> u32 {
        x + 1
    }
}

mod api {
    pub use crate::inner::gain;
}

#[allow(unused_imports)]
use api::*;

fn gain(x: u32) -> u32 {
    x * 100
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = gain(out[0]);
}

fn main() {}
