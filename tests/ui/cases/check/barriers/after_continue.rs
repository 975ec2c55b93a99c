use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    for round in 0..out.len() {
        if thread_idx().x == round {
            continue;
        }
        sync_threads();
    }
}

fn main() {}
