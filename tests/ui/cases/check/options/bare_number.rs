use kernel_runtime::prelude::*;

#[kernel(256)]
fn fill(out: &mut [u32]) {
    out[global_idx().x] = 1;
}

fn main() {}
