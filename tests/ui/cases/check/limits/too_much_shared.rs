use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let tile = shared::<[[u32; 128]; 128]>();
    tile[thread_idx().y][thread_idx().x] = 1;
    sync_threads();
    out[global_idx().x] = tile[thread_idx().x][thread_idx().y];
}

fn main() {}
