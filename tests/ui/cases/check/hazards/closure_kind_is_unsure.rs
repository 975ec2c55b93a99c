use kernel_runtime::prelude::*;

#[device]
fn unwrap<F: FnOnce() -> u32>(f: Option<F>) -> F {
    f.unwrap()
}

#[device]
fn count(mut x: u32) -> u32 {
    let mut next = unwrap(Some(move || {
        x += 1;
        x
    }));
    next() + next()
}

fn main() {}
