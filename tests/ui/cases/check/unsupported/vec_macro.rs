use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let values = vec![1, 2, 3];
    out[0] = values[0];
}

fn main() {}
