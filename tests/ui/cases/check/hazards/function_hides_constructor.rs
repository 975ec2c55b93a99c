use kernel_runtime::prelude::*;

mod inner {
    #[kernel_runtime::device]
    pub struct Scaled(pub u32);
}

mod api {
    pub use crate::inner::Scaled;
}

#[allow(unused_imports)]
use api::*;

#[allow(non_snake_case)]
fn Scaled(x: u32) -> inner::Scaled {
    inner::Scaled(x * 2)
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = Scaled(out[0]).0;
}

fn main() {}
