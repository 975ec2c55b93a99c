use kernel_runtime::prelude::*;

#[device]
mod words {
    pub type Word<T> = T;

    pub trait Widen {
        type Wide;
    }
}

use words::*;

type Word<T> = [T; 2];

#[device]
fn size<T: Widen>() -> usize {
    size_of::<Word<T::Wide>>()
}

fn main() {}
