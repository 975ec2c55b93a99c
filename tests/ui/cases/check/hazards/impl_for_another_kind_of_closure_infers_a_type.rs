use kernel_runtime::prelude::*;

#[device]
mod units {
    pub trait Measure<Unit> {}
    impl<F: Fn()> Measure<u8> for F {}

    pub fn size<T: Measure<Unit>, Unit>(_: T) -> usize {
        size_of::<Unit>()
    }
}

impl<F: FnMut()> units::Measure<u64> for F {}

#[device]
fn size(mut count: u32) -> usize {
    units::size(|| count += 1)
}

fn main() {}
