use kernel_runtime::prelude::*;

#[kernel]
fn fill(table: [u32; 10_000], out: &mut [u32]) {
    out[0] = table[0];
}

fn main() {}
