use kernel_runtime::prelude::*;

#[device(inline)]
fn double(x: u32) -> u32 {
    x * 2
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = double(1);
}

fn main() {}
