use kernel_runtime::prelude::*;

#[device]
mod marked {
    use std::ops::{Deref, Index};

    pub struct Job<T>(T);

    impl<T> Deref for Job<T> {
        type Target = [u32; 1];

        fn deref(&self) -> &[u32; 1] {
            &[1]
        }
    }

    impl<T: for<'a> Fn(&'a u8)> Index<usize> for Job<T> {
        type Output = u32;

        fn index(&self, _: usize) -> &u32 {
            &2
        }
    }

    fn keep(_: &'static u8) {}

    pub fn cost() -> u32 {
        Job(keep)[0]
    }
}

fn main() {}
