use kernel_runtime::prelude::*;

#[device]
fn half(value: u32) -> u32 {
    valeu / 2
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = half(3);
}

fn main() {}
