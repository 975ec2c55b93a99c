use kernel_runtime::prelude::*;

#[device]
mod costs {
    pub struct Coin;

    pub trait Accept<T> {}

    impl Accept<&'static u8> for Coin {}

    pub trait Cost {
        const COST: u32;
    }

    impl<T: for<'a> Accept<&'a u8>> Cost for T {
        const COST: u32 = 1;
    }
}

#[allow(coherence_leak_check)]
impl costs::Cost for costs::Coin {
    const COST: u32 = 2;
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = <costs::Coin as costs::Cost>::COST;
}

fn main() {}
