use kernel_runtime::prelude::*;

#[device]
mod jobs {
    pub struct Job<F>(pub F);

    impl<F> Job<F> {
        pub fn cost(_: F) -> u32 {
            1
        }
    }
}

#[allow(unused_imports)]
use jobs::*;

struct Job<F>(F);

impl<F> Job<F> {
    fn cost(_: F) -> u32 {
        2
    }
}

#[device]
fn cost() -> u32 {
    Job::cost(|| 1)
}

fn main() {}
