use kernel_runtime::prelude::*;

#[kernel(block = 64)]
fn elect(out: &mut [usize]) {
    let leader = shared::<usize>();
    *leader = thread_idx().x;
    sync_threads();
    out[global_idx().x] = *leader;
}

fn main() {}
