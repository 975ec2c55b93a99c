use kernel_runtime::prelude::*;

#[device]
fn double(x: u32) -> u32 {
    let y = x * 2
    y
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = double(1);
}

fn main() {}
