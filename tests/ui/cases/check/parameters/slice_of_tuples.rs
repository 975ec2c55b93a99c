use kernel_runtime::prelude::*;

#[kernel]
fn fill(pairs: &[(u8, u32)], out: &mut [u32]) {
    out[0] = pairs[0].1;
}

fn main() {}
