use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    assert!(out[0] > 1, "got {}");
}

fn main() {}
