use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [int]) {
    out[0] = 1;
}

fn main() {}
