use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let first = &mut out[0];
    let second = &mut out[1];
    *first = *second;
}

fn main() {}
