use kernel_runtime::prelude::*;

#[device]
mod jobs {
    pub struct Job<F: Fn()>(pub F, pub u32);
}

#[allow(unused_imports)]
use jobs::*;

#[allow(non_snake_case)]
fn Job<F: Fn()>(work: F, cost: u32) -> jobs::Job<F> {
    jobs::Job(work, cost + 1)
}

#[device]
fn cost() -> u32 {
    Job(|| {}, 1).1
}

fn main() {}
