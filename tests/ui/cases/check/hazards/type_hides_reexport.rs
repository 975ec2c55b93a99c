use kernel_runtime::prelude::*;

mod inner {
    #[kernel_runtime::device]
    pub type Word<T> = [T; 2];
}

mod api {
    pub use crate::inner::Word;
}

#[allow(unused_imports)]
use api::*;

type Word<T> = [T; 3];

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = size_of::<Word<u8>>() as u32;
}

fn main() {}
