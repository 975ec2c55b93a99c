use kernel_runtime::prelude::*;

#[device]
fn half(x: u32) -> f32 {
    x / 2
}

#[kernel]
fn fill(out: &mut [f32]) {
    out[0] = half(3);
}

fn main() {}
