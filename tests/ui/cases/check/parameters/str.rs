use kernel_runtime::prelude::*;

#[kernel]
fn fill(_name: &str, out: &mut [u32]) {
    out[0] = 1;
}

fn main() {}
