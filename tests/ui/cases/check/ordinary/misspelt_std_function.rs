use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = std::cmp::minimum(1, 2);
}

fn main() {}
