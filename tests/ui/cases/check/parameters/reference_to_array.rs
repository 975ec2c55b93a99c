use kernel_runtime::prelude::*;

#[kernel]
fn fill(weights: &[u32; 4], out: &mut [u32]) {
    out[0] = weights[0];
}

fn main() {}
