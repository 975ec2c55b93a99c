use kernel_runtime::prelude::*;

#[device]
mod cells {
    pub struct Cell<T>(pub T);

    pub trait Cost {
        const COST: u32;
    }

    impl<T: Send> Cost for T {
        const COST: u32 = 1;
    }
}

unsafe impl Send for cells::Cell<u8> {}

impl cells::Cost for cells::Cell<u16> {
    const COST: u32 = 2;
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = <cells::Cell<u16> as cells::Cost>::COST;
}

fn main() {}
