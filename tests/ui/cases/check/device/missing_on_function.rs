use kernel_runtime::prelude::*;

fn double(x: u32) -> u32 {
    x * 2
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = double(out[1]) + double(out[2]);
}

fn main() {}
