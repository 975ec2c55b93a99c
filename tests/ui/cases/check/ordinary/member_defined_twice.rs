use kernel_runtime::prelude::*;

#[device]
mod shapes {
    pub struct Pair<T>(pub T, pub T);

    impl<T: Copy> Pair<T> {
        pub(super) fn first(&self) -> impl Copy {
            self.0
        }
    }

    impl<T: Copy> Pair<T> {
        pub(super) fn first(&self) -> impl Copy {
            self.0
        }
    }
}

fn main() {}
