use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let sum = 0;
    sum += out[1];
    out[0] = sum;
}

fn main() {}
