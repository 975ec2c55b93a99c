use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    if out[global_idx().x] > 0 {
        sync_threads();
    }
    out[global_idx().x] = 1;
}

fn main() {}
