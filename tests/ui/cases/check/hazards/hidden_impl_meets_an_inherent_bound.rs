use kernel_runtime::prelude::*;

#[device]
mod marked {
    pub struct Job<T>(T);

    pub trait Quick {}

    pub trait Cost {
        fn cost(&self) -> u32 {
            1
        }
    }

    impl<T> Cost for Job<T> {}

    impl<T: Quick> Job<T> {
        fn cost(&self) -> u32 {
            2
        }
    }

    pub fn cost<T: Copy>(value: T) -> u32 {
        Job(value).cost()
    }
}

impl<T: Copy> marked::Quick for T {}

fn main() {}
