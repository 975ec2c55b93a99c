use kernel_runtime::prelude::*;

#[device]
mod pair {
    pub struct Two<T>(T, T);

    impl<T> std::ops::Index<u8> for Two<T> {
        type Output = T;

        fn index(&self, _: u8) -> &T {
            &self.0
        }
    }

    fn unwrap<F: FnMut() -> u32>(f: Option<F>) -> F {
        f.unwrap()
    }

    pub fn first(x: u32) -> u32 {
        let make = |n: u32| unwrap(Some(move || n));
        Two(make(x), make(10))[0]()
    }
}

fn main() {}
