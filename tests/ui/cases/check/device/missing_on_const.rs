use kernel_runtime::prelude::*;

const TILE: usize = 32;

#[kernel]
fn fill(out: &mut [u32]) {
    out[TILE] = 1;
}

fn main() {}
