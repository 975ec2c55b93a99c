use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let mut i = thread_idx().x;
    while i < out.len() {
        out[i] += 1;
        sync_threads();
        i += block_dim().x;
    }
    out[0] = 0;
}

fn main() {}
