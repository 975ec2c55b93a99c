use kernel_runtime::prelude::*;

#[device]
mod items {
    pub trait Source {
        type Item;
    }

    impl Source for &u8 {
        type Item = u8;
    }

    pub fn ignore(_: <&u8 as Source>::Item)
    where
        for<'a> &'a u8: Source,
    {
    }
}

fn main() {}
