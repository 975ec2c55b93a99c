use kernel_runtime::prelude::*;

mod inner {
    #[kernel_runtime::device]
    pub fn pick<T>(a: T, _: T) -> T {
        a
    }
}

mod api {
    pub use crate::inner::pick;
}

#[allow(unused_imports)]
use api::*;

fn pick<T>(_: T, b: T) -> T {
    b
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = pick(out[0], 1);
}

fn main() {}
