use kernel_runtime::prelude::*;

#[device]
mod marked {
    pub struct Job<T>(T);

    pub trait Quick {
        fn cost(&self) -> u32 {
            1
        }
    }

    pub trait Slow {
        fn cost(&self) -> u32 {
            2
        }
    }

    impl<T: Fn()> Quick for Job<T> {}
    impl<T> Slow for &Job<T> {}

    pub fn cost() -> u32 {
        (&Job(&mut || ())).cost()
    }
}

fn main() {}
