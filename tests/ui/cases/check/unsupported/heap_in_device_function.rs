use kernel_runtime::prelude::*;

#[device]
fn first() -> u32 {
    vec![1, 2][0]
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = first();
}

fn main() {}
