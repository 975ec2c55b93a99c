use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let step: fn(u32) -> u32 = |x| x + 1;
    out[0] = step(1);
}

fn main() {}
