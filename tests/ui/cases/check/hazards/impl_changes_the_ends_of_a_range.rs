use kernel_runtime::prelude::*;

#[device]
mod spans {
    pub trait Span<T> {}

    impl Span<&[u8]> for bool {}

    pub fn size<S: Span<T>, T>(_: S, _: std::ops::RangeInclusive<T>) -> usize {
        size_of::<T>()
    }
}

impl spans::Span<&[u8; 1]> for bool {}

#[device]
fn size() -> usize {
    spans::size(true, &[1_u8]..=&[2_u8])
}

fn main() {}
