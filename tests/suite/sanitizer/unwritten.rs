//! Reads of shared memory that nothing wrote.

use kernel_runtime::prelude::*;

pairs! { |x, out, data, flags|
    uncleared_bins(x, out) [1, 64] "atomic bins are never cleared",
        "nothing has written `bins[0]` in shared memory" => [16; 4];
    late_clearing(x, out) [1, 64] "no barrier between clearing atomic bins and counting",
        "`bins[0]` in shared memory may not be written yet" => [16; 4];
    ragged_tile(&x.slice(..50), out) [1, 64] "the last tile is not padded",
        "nothing has written `tile[50]` in shared memory" => [1225];
    first_block_clears(x, out) [2, 64] "only the first block clears its sum",
        "nothing has written `sum` in shared memory" => [2016, 6112];
    warp_totals(x, out) [1, 128] IsRight "a total for each 32 threads is expected of each warp",
        "nothing has written `totals[2]` in shared memory" => [8128];
}

#[kernel(MENDED = [false, true])]
fn uncleared_bins<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (bins, t) = (shared::<[Atomic<u32>; 4]>(), thread_idx().x);
    if MENDED && t < 4 {
        bins[t].store(0, Relaxed);
    }
    sync_threads();
    bins[x[t] as usize % 4].fetch_add(1, Relaxed); // 1
    sync_threads();
    if t < 4 {
        out[t] = bins[t].load(Relaxed);
    }
}

#[kernel(MENDED = [false, true])]
fn late_clearing<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (bins, t) = (shared::<[Atomic<u32>; 4]>(), thread_idx().x);
    if t < 4 {
        bins[t].store(0, Relaxed); // 1
    }
    if MENDED {
        sync_threads();
    }
    bins[x[t] as usize % 4].fetch_add(1, Relaxed); // 2
    sync_threads();
    if t < 4 {
        out[t] = bins[t].load(Relaxed);
    }
}

#[kernel(MENDED = [false, true])]
fn ragged_tile<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (tile, t) = (shared::<[u32; 64]>(), thread_idx().x);
    if t < x.len() {
        tile[t] = x[t];
    } else if MENDED {
        tile[t] = 0;
    }
    sync_threads();
    if t == 0 {
        out[0] = tile.iter().sum(); // 1
    }
}

#[kernel(MENDED = [false, true])]
fn first_block_clears<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let sum = shared::<Atomic<u32>>();
    if (if MENDED { thread_idx().x } else { global_idx().x }) == 0 {
        sum.store(0, Relaxed);
    }
    sync_threads();
    sum.fetch_add(x[global_idx().x], Relaxed); // 1
    sync_threads();
    if thread_idx().x == 0 {
        out[block_idx().x] = sum.load(Relaxed);
    }
}

#[kernel(MENDED = [false, true])]
fn warp_totals<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (totals, t) = (shared::<[u32; 32]>(), thread_idx().x);
    let total = warp::sum(x[t]);
    if warp::lane() == 0 {
        totals[t / warp::size()] = total;
    }
    sync_threads();
    if t == 0 {
        for index in 0..block_dim().x / if MENDED { warp::size() } else { 32 } {
            out[0] += totals[index]; // 1
        }
    }
}
