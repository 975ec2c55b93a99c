use kernel_runtime::prelude::*;

const THREADS: usize = 256;

#[kernel(block = THREADS)]
fn fill(out: &mut [u32]) {
    out[global_idx().x] = 1;
}

fn main() {}
