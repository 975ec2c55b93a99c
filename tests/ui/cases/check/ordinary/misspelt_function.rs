use kernel_runtime::prelude::*;

#[device]
fn double(x: u32) -> u32 {
    x * 2
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = duoble(1);
}

fn main() {}
