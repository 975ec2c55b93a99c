use kernel_runtime::prelude::*;

#[device]
mod stones {
    pub struct Stone<T>(pub T);

    pub struct Pebble;

    impl Stone<Pebble> {
        pub fn weight(&self) -> u32 {
            3
        }
    }

    pub trait Weigh {
        fn weight(&self) -> u32 {
            1
        }
    }

    impl<T> Weigh for Stone<T> {}

    pub fn weight_of<T: Copy>(value: T) -> u32 {
        Stone(value).weight()
    }
}

impl<T: Copy> stones::Stone<T> {
    pub fn weight(&self) -> u32 {
        2
    }
}

fn main() {}
