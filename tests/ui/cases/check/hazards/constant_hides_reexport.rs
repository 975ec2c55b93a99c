use kernel_runtime::prelude::*;

mod inner {
    #[kernel_runtime::device]
    pub const TAPS: [u32; 2] = [1, 2];
}

mod api {
    pub use crate::inner::TAPS;
}

#[allow(unused_imports)]
use api::*;

const TAPS: [u32; 2] = [1, 3];

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = TAPS[1];
}

fn main() {}
