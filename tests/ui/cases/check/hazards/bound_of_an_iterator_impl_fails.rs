use kernel_runtime::prelude::*;

#[device]
mod marked {
    use std::ops::{Deref, DerefMut, Range};

    pub struct Job<T>(T, Range<u32>);

    impl<T> Deref for Job<T> {
        type Target = Range<u32>;

        fn deref(&self) -> &Range<u32> {
            &self.1
        }
    }

    impl<T> DerefMut for Job<T> {
        fn deref_mut(&mut self) -> &mut Range<u32> {
            &mut self.1
        }
    }

    impl<T: for<'a> Fn(&'a u8)> Iterator for Job<T> {
        type Item = u32;

        fn next(&mut self) -> Option<u32> {
            None
        }
    }

    fn keep(_: &'static u8) {}

    pub fn first() -> Option<u32> {
        Job(keep, 0..1).next()
    }
}

fn main() {}
