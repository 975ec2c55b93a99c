use kernel_runtime::prelude::*;

#[device]
mod marked {
    pub struct Job<T>(T);

    pub trait Cost {
        fn cost(&self) -> u32 {
            1
        }
    }

    impl<T> Cost for Job<T> {}

    impl<T: Fn()> Job<T> {
        fn cost(&self) -> u32 {
            2
        }
    }

    unsafe fn risky() {}

    pub fn cost() -> u32 {
        Job(risky).cost()
    }
}

fn main() {}
