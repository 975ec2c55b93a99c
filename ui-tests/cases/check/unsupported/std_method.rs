use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    out.sort();
}

fn main() {}
