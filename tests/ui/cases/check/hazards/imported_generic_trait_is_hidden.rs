use kernel_runtime::prelude::*;

#[device]
mod costs {
    pub trait Cost<Unit> {
        fn cost(&self, _: Unit) -> u32 {
            1
        }
    }

    impl Cost<bool> for u8 {}
}

#[allow(unused_imports)]
use costs::*;

trait Cost<Unit> {
    fn cost(&self, _: Unit) -> u32 {
        2
    }
}

impl Cost<bool> for u8 {}

#[device]
fn cost(value: u8) -> u32 {
    use self::Cost;
    value.cost(true)
}

fn main() {}
