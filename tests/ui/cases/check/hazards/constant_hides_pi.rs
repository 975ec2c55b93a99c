use kernel_runtime::prelude::*;

const PI: f32 = 3.0;

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = (PI * 100.0) as u32;
}

fn main() {}
