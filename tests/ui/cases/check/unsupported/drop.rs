use kernel_runtime::prelude::*;

#[device]
mod guard {
    pub struct Guard;

    impl Drop for Guard {
        fn drop(&mut self) {}
    }
}

fn main() {}
