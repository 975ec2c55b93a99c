use kernel_runtime::prelude::*;

#[device]
mod holder {
    pub struct Holder<T: Copy>(pub T);
}

#[device]
mod weigh {
    pub trait Weigh {
        fn weight(&self) -> u32 {
            1
        }
    }

    impl<T> Weigh for T {}

    pub fn weight_of<T: Copy>(value: T) -> u32 {
        super::holder::Holder(value).weight()
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = weigh::weight_of(out[0]);
}

fn main() {}
