use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let tile = shared();
    out[0] = tile[0];
}

fn main() {}
