use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let copy = out.to_vec();
    out[0] = copy[1];
}

fn main() {}
