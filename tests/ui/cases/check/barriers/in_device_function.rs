use kernel_runtime::prelude::*;

#[device]
fn publish(tile: &mut [u32; 32]) {
    tile[thread_idx().x] = 1;
    sync_threads();
}

#[kernel]
fn fill(out: &mut [u32]) {
    let tile = shared::<[u32; 32]>();
    if thread_idx().x < 32 {
        publish(tile);
    }
    out[global_idx().x] = tile[0];
}

fn main() {}
