use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    if out[0] > 1 {
        return 1;
    }
}

fn main() {}
