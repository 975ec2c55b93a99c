use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let slot = shared::<&u32>();
    out[0] = **slot;
}

fn main() {}
