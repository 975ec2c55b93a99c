use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    if thread_idx().x < 16 {
        sync_threads();
    }
    out[global_idx().x] = 1;
}

fn main() {}
