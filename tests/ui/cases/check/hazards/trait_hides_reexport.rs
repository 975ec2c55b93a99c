use kernel_runtime::prelude::*;

#[device]
mod inner {
    pub trait Weigh {
        fn weight(&self) -> u32 {
            1
        }
    }

    impl Weigh for u32 {}
}

#[allow(unused_imports)]
use inner::*;

trait Weigh {
    fn weight(&self) -> u32 {
        2
    }
}

impl Weigh for u32 {}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = Weigh::weight(&out[0]);
}

fn main() {}
