use kernel_runtime::prelude::*;

#[device]
mod items {
    pub struct Borrowed<'a>(&'a u8);

    pub trait Source {
        type Item: Default;
    }

    impl<T> Source for T {
        type Item = u8;
    }

    impl Borrowed<'_> {
        pub fn make()
        where
            Self: Source,
        {
            <Self as Source>::Item::default();
        }
    }
}

fn main() {}
