use kernel_runtime::prelude::*;

#[device]
mod weights {
    pub trait Weigh {
        fn weight(&self) -> u32;
    }

    impl<T: Copy> Weigh for T {
        fn weight(&self) -> u32 {
            1
        }
    }

    pub struct Stone;

    pub fn weigh(item: &impl Weigh) -> u32 {
        item.weight()
    }
}

impl weights::Weigh for weights::Stone {
    fn weight(&self) -> u32 {
        2
    }
}

#[kernel]
fn weigh(out: &mut [u32]) {
    out[0] = weights::weigh(&weights::Stone);
}

fn main() {}
