use kernel_runtime::prelude::*;

#[device]
mod units {
    pub trait Metric {}
    pub trait Measure<Unit> {}
    impl<T: Metric> Measure<u8> for T {}

    pub fn size<T: Measure<Unit>, Unit>(_: T) -> usize {
        size_of::<Unit>()
    }
}

impl units::Measure<u64> for bool {}

#[device]
fn size() -> usize {
    units::size(true)
}

fn main() {}
