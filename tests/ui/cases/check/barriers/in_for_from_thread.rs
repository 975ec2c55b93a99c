use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    for i in (thread_idx().x..out.len()).step_by(256) {
        out[i] += 1;
        sync_threads();
    }
    out[0] = 0;
}

fn main() {}
