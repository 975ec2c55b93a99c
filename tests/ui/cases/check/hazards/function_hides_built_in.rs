use kernel_runtime::prelude::*;

fn sync_threads() {}

#[kernel]
fn fill(out: &mut [u32]) {
    sync_threads();
    out[0] = 1;
}

fn main() {}
