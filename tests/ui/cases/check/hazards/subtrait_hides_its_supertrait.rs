use kernel_runtime::prelude::*;
use marked::*;

#[device]
mod marked {
    pub trait Weight {
        const GRAMS: u32 = 1;
    }

    impl Weight for u32 {}
}

trait Weight: marked::Weight {
    const GRAMS: u32 = 2;
}

impl Weight for u32 {}

#[device]
fn grams() -> u32 {
    <u32 as Weight>::GRAMS
}

fn main() {}
