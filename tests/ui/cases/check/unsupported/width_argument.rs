use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    assert!(out[0] < 9, "{:1$}", out[0], 4);
}

fn main() {}
