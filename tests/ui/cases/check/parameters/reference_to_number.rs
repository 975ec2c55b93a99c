use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut u32) {
    *out = 1;
}

fn main() {}
