use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    use std::debug_assert as assert;
    assert!(out[0] > 0);
}

fn main() {}
