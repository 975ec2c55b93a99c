use kernel_runtime::prelude::*;

#[device]
mod costs {
    pub trait Cost {
        fn cost(&self) -> u32 {
            1
        }
    }

    pub trait Priced<Unit: Copy>: Cost {}
}

#[allow(unused_imports)]
use costs::*;

trait Priced<Unit: Copy> {
    fn cost(&self) -> u32 {
        2
    }
}

#[device]
fn cost(value: impl Priced<u8>) -> u32 {
    value.cost()
}

fn main() {}
