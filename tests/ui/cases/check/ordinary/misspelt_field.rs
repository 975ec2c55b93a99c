use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    out[global_idx().w] = 1;
}

fn main() {}
