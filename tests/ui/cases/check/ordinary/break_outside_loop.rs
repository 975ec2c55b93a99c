use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    if out[0] > 1 {
        break;
    }
}

fn main() {}
