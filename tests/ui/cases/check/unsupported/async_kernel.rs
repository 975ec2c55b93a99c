use kernel_runtime::prelude::*;

#[kernel]
async fn fill(out: &mut [u32]) {
    out[0] = 1;
}

fn main() {}
