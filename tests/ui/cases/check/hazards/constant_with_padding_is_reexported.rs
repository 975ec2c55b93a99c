use kernel_runtime::prelude::*;

mod inner {
    #[kernel_runtime::device]
    pub const FIRST: Option<u32> = Some(1);
}

mod api {
    pub use crate::inner::FIRST;
}

#[allow(unused_imports)]
use api::*;

const FIRST: Option<u32> = None;

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = FIRST.unwrap_or(0);
}

fn main() {}
