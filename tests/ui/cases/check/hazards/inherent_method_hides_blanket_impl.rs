use kernel_runtime::prelude::*;

#[device]
mod stones {
    pub struct Stone<T>(pub T);

    pub trait Weigh {
        fn weight(&self) -> u32 {
            1
        }
    }

    impl<T> Weigh for T {}
}

use stones::{Stone, Weigh};

macro_rules! weigh {
    ($ty:ty) => {
        impl<T: Copy> $ty {
            fn weight(&self) -> u32 {
                2
            }
        }
    };
}

weigh!(Stone<T>);

#[device]
fn weight_of<T: Copy>(value: T) -> u32 {
    Stone(value).weight()
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = weight_of(out[0]);
}

fn main() {}
