use kernel_runtime::prelude::*;

#[device]
mod numbers {
    pub trait Small {}

    impl Small for i32 {}

    trait Same: Sized {
        fn abs(self) -> Self {
            self
        }
    }

    impl Same for i32 {}

    fn small<T: Small>(value: T) -> T {
        value
    }

    pub fn three() -> i32 {
        small(-3).abs()
    }
}

impl numbers::Small for u8 {}

fn main() {}
