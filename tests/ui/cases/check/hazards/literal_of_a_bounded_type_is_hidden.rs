use kernel_runtime::prelude::*;

#[device]
mod jobs {
    pub struct Job<F: Fn()> {
        pub work: F,
    }
}

#[allow(unused_imports)]
use jobs::*;

struct Job<F: Fn()> {
    work: F,
}

#[device]
fn job() -> impl Sized {
    Job { work: || {} }
}

fn main() {}
