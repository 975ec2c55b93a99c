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

    impl<T: for<'a> Fn(&'a u8)> Quick for Job<T> {}
    impl<T> Slow for &Job<T> {}

    fn keep(_: &'static u8) {}

    pub fn cost() -> u32 {
        (&Job(keep)).cost()
    }
}

fn main() {}
