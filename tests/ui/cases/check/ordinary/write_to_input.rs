use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &[u32]) {
    out[0] = 1;
}

fn main() {}
