use kernel_runtime::prelude::*;

#[device]
mod inner {
    pub struct Tile<T>(pub T);

    impl<T> Tile<T> {
        pub const SIZE: u32 = 1;
    }
}

#[allow(unused_imports)]
use inner::*;

struct Tile<T>(T);

impl<T> Tile<T> {
    const SIZE: u32 = 2;
}

#[kernel]
fn fill(out: &mut [u32]) {
    type Own<T> = Tile<T>;
    out[0] = Own::<u8>::SIZE;
}

fn main() {}
