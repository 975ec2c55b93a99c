//! Races in shared memory. No block is fixed, so the compiler cannot refuse them.

use kernel_runtime::prelude::*;

pairs! { |x, out, data, flags|
    reverse(x, out) [1, 64] "no barrier between filling a tile and reading it",
        "data race on `tile[63]` in shared memory" => (0..64).rev();
    reuse_tile(x, out) [1, 64] "no barrier before a loop refills its tile",
        "data race on `tile[0]` in shared memory" => (0..64).map(|t| 2 * (63 - t) + 64);
    tree_sum(x, out) [1, 128] "no barrier between the steps of a reduction",
        "data race on `sums[32]` in shared memory" => [8128];
    last_warp(x, out) [1, 32] "a reduction takes a warp to run in lockstep",
        "data race on `sums[8]` in shared memory" => [496];
    scan_in_place(x, out) [1, 64] "a scan reads and writes in one step",
        "data race on `sums[0]` in shared memory" => (0..64).map(|t| t * (t + 1) / 2);
    wrong_scope(x, out) [1, 128] "`warp::sync` where other warps read",
        "data race on `tile[127]` in shared memory" => (0..128).rev();
    vote_as_barrier(x, out) [1, 32] "a vote in place of `warp::sync`",
        "data race on `tile[1]` in shared memory" => (0..32).map(|t| t ^ 1);
    all_write(x, out) [1, 64] "every thread writes one cell",
        "data race on `base` in shared memory" => [7; 64];
    transpose(x, out) [1, [16, 16]] "no barrier in a transpose",
        "data race on `tile[1][0]` in shared memory" => (0..256).map(|i| i % 16 * 16 + i / 16);
    late_halo(x, out) [1, 64] "the halo is loaded after the barrier",
        "data race on `tile[64]` in shared memory" => (0..64).map(|t| 2 * t + 1);
    neighbour_field(x, out) [1, 64] "a neighbour's field is read as it changes",
        "data race on `spans[0].start` in shared memory" => (0..64).map(|t| t ^ 1);
    second_slice(x, out, 64, 64) [1, 64] "no barrier for the second `#[shared]` slice",
        "data race on `values[63]` in shared memory" => (0..64).map(|t| 2 * (63 - t));
    bytes_then_words(out) [1, 64] "bytes are written, and read as words with no barrier",
        "data race on `words[0]` in shared memory" => [0x0101_0101; 16];
    clear_bins(x, out) [1, 64] "no barrier between clearing bins and counting",
        "data race on `bins[0]` in shared memory, between an atomic and a plain access" => [16; 4];
}

#[kernel(MENDED = [false, true])]
fn reverse<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (tile, t) = (shared::<[u32; 64]>(), thread_idx().x);
    tile[t] = x[t]; // 1
    if MENDED {
        sync_threads();
    }
    out[t] = tile[63 - t]; // 2
}

#[kernel(MENDED = [false, true])]
fn reuse_tile<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (tile, t) = (shared::<[u32; 64]>(), thread_idx().x);
    for start in [0, 64] {
        tile[t] = x[start + t]; // 2
        sync_threads();
        out[t] += tile[63 - t]; // 1
        if MENDED {
            sync_threads();
        }
    }
}

#[kernel(MENDED = [false, true])]
fn tree_sum<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (sums, t) = (shared::<[u32; 128]>(), thread_idx().x);
    sums[t] = x[t];
    sync_threads();
    for step in (0..7).rev() {
        if t < 1 << step {
            sums[t] += sums[t + (1 << step)]; // 1 2
        }
        if MENDED {
            sync_threads();
        }
    }
    if t == 0 {
        out[0] = sums[0];
    }
}

#[kernel(MENDED = [false, true])]
fn last_warp<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (sums, t) = (shared::<[u32; 32]>(), thread_idx().x);
    sums[t] = x[t];
    sync_threads();
    for half in [16, 8, 4, 2, 1] {
        if t < half {
            sums[t] += sums[t + half]; // 1 2
        }
        if MENDED {
            warp::sync();
        }
    }
    if t == 0 {
        out[0] = sums[0];
    }
}

#[kernel(MENDED = [false, true])]
fn scan_in_place<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (sums, t) = (shared::<[u32; 64]>(), thread_idx().x);
    sums[t] = x[t];
    for step in 0..6 {
        sync_threads();
        let before = if t >= 1 << step { sums[t - (1 << step)] } else { 0 }; // 1
        if MENDED {
            sync_threads();
        }
        sums[t] += before; // 2
    }
    out[t] = sums[t];
}

#[kernel(MENDED = [false, true])]
fn wrong_scope<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (tile, t) = (shared::<[u32; 128]>(), thread_idx().x);
    tile[t] = x[t]; // 1
    if MENDED {
        sync_threads();
    } else {
        warp::sync();
    }
    out[t] = tile[127 - t]; // 2
}

#[kernel(MENDED = [false, true])]
fn vote_as_barrier<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (tile, t) = (shared::<[u32; 32]>(), thread_idx().x);
    tile[t] = x[t]; // 1
    if MENDED {
        warp::sync();
    }
    if warp::any(x[t] > 0) {
        out[t] = tile[t ^ 1]; // 2
    }
}

#[kernel(MENDED = [false, true])]
fn all_write<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (base, t) = (shared::<u32>(), thread_idx().x);
    if !MENDED || t == 0 {
        *base = x[7]; // 1 2
    }
    sync_threads();
    out[t] = *base;
}

#[kernel(MENDED = [false, true])]
fn transpose<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let tile = shared::<[[u32; 17]; 16]>();
    let (row, column) = (thread_idx().y, thread_idx().x);
    tile[row][column] = x[row * 16 + column]; // 1
    if MENDED {
        sync_threads();
    }
    out[row * 16 + column] = tile[column][row]; // 2
}

#[kernel(MENDED = [false, true])]
fn late_halo<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (tile, t) = (shared::<[u32; 65]>(), thread_idx().x);
    tile[t] = x[t];
    if !MENDED {
        sync_threads();
    }
    if t == 0 {
        tile[64] = x[64]; // 1
    }
    if MENDED {
        sync_threads();
    }
    out[t] = tile[t] + tile[t + 1]; // 2
}

#[device]
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Span {
    start: u32,
    end: u32,
}

#[kernel(MENDED = [false, true])]
fn neighbour_field<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (spans, t) = (shared::<[Span; 64]>(), thread_idx().x);
    spans[t].start = x[t];
    sync_threads();
    spans[t].end = spans[t ^ 1].start; // 1
    if MENDED {
        sync_threads();
    }
    spans[t].start = 0; // 2
    out[t] = spans[t].start + spans[t].end;
}

#[kernel(MENDED = [false, true])]
fn second_slice<const MENDED: bool>(
    x: &[u32],
    out: &mut [u32],
    #[shared] keys: &mut [u8],
    #[shared] values: &mut [u32],
) {
    let t = thread_idx().x;
    keys[t] = 63 - t as u8;
    sync_threads();
    values[t] = 2 * x[t]; // 1
    if MENDED {
        sync_threads();
    }
    out[t] = values[usize::from(keys[t])]; // 2
}

#[kernel(MENDED = [false, true])]
fn bytes_then_words<const MENDED: bool>(out: &mut [u32]) {
    let (words, t) = (shared::<[u32; 16]>(), thread_idx().x);
    // SAFETY: the words have a byte for each thread.
    unsafe { *words.as_mut_ptr().cast::<u8>().add(t) = 1 }; // 1
    if MENDED {
        sync_threads();
    }
    if t < 16 {
        out[t] = words[t]; // 2
    }
}

#[kernel(MENDED = [false, true])]
fn clear_bins<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (bins, t) = (shared::<[u32; 4]>(), thread_idx().x);
    if t < 4 {
        bins[t] = 0; // 1
    }
    if MENDED {
        sync_threads();
    }
    Atomic::from_mut(&mut bins[x[t] as usize / 16]).fetch_add(1, Relaxed); // 2
    sync_threads();
    if t < 4 {
        out[t] = bins[t];
    }
}
