use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let (0, value) = (out[0], out[1]);
    out[2] = value;
}

fn main() {}
