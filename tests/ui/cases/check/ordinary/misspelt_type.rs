use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let value: u33 = 1;
    out[0] = value;
}

fn main() {}
