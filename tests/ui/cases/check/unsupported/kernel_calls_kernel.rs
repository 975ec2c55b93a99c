use kernel_runtime::prelude::*;

#[kernel]
fn check(value: u32) {
    assert!(value > 0);
}

#[kernel]
fn fill(out: &mut [u32]) {
    let _ = check(out[0]);
}

fn main() {}
