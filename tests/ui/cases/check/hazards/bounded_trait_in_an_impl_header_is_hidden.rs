use kernel_runtime::prelude::*;

#[device]
mod costs {
    pub trait Cost<Unit: Copy> {
        const COST: u32;
    }
}

#[allow(unused_imports)]
use costs::*;

trait Cost<Unit: Copy> {
    const COST: u32;
}

#[device]
fn declare() {
    struct Coin;

    impl Cost<u8> for Coin {
        const COST: u32 = 1;
    }
}

fn main() {}
