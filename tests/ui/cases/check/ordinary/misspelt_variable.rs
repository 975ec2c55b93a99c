use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let index = global_idx().x;
    out[indx] = index as u32;
}

fn main() {}
