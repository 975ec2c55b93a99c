use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let i = global_idx().x
    out[i] = 1;
}

fn main() {}
