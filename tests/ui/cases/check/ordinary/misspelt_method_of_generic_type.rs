use kernel_runtime::prelude::*;

#[device]
mod shapes {
    pub struct Pair<T>(pub T, pub T);

    impl<T> Pair<T> {
        pub fn length(&self) {}
    }
}

fn measure(pair: shapes::Pair<u32>) {
    pair.has_length();
}

fn main() {}
