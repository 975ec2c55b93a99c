use kernel_runtime::prelude::*;

#[device]
mod costs {
    pub trait Cost<Unit> {
        const COST: u32 = 1;
    }

    impl<T, Unit> Cost<Unit> for T {}
}

#[allow(unused_imports)]
use costs::*;

trait Cost<Unit> {
    const COST: u32 = 2;
}

impl<T, Unit> Cost<Unit> for T {}

#[device]
fn cost() -> u32 {
    struct Cent;
    <u8 as Cost<Cent>>::COST
}

fn main() {}
