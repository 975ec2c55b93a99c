use kernel_runtime::prelude::*;

#[kernel]
fn fill(step: impl Fn(u32) -> u32, out: &mut [u32]) {
    out[0] = step(1);
}

fn main() {}
