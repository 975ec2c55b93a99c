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

    impl<T: for<'a> Fn(&'a u8)> Job<T> {
        fn cost(&self) -> u32 {
            2
        }
    }

    fn keep(_: &'static u8) {}

    pub fn cost() -> u32 {
        Job(keep).cost()
    }
}

fn main() {}
