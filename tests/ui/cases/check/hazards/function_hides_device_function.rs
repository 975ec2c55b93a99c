use kernel_runtime::prelude::*;

mod math {
    #[kernel_runtime::device]
    pub fn scale(x: u32) -> u32 {
        x * 2
    }
}

use math::*;

fn scale(x: u32) -> u32 {
    x * 3
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = scale(out[1]);
}

fn main() {}
