//! Barriers and warp operations that some threads miss.

use kernel_runtime::prelude::*;

// The compiler refuses threads that their index sends to different calls, so those here depend on a ticket or a vote.
pairs! { |x, out, data, flags|
    two_barriers(x, out) [1, 128] "each side of a branch has its own barrier",
        "deadlock: the threads of a block wait at different barriers" => (0..128).map(|t| 1 + t / 64);
    skipped_barrier(x, out) [1, 128] "only the warps with work reach a barrier",
        "a barrier is skipped by a thread that has not returned" => (0..128).map(|t| t / 64 + 1);
    uneven_loop(out, flags) [1, 64] "a loop over a work queue has a barrier",
        "deadlock: the threads of a block wait at different barriers" => [1; 160];
    guarded_shuffle(x, out) [1, 32] "a shuffle is inside the bounds test",
        "a warp operation is skipped by a lane that has not returned" => (0..32).map(|t| if t < 20 { t ^ 1 } else { 0 });
    guarded_vote(x, out) [1, 32] "a ballot is behind `&&`",
        "a warp operation is skipped by a lane that has not returned" => (0..32).map(|t| t % 2);
    sum_before_barrier(x, out, flags) [1, 32] MayHang "some lanes wait in `warp::sum`, and the rest at a barrier",
        "deadlock: a warp operation is skipped by a lane that has not returned" => [190; 20];
    returned_lane(&x.slice(..20), out) [1, 32] "lanes past the end return before a shuffle reduction",
        "use of a value that was shuffled from a lane that has returned" => [190];
    partial_warp(x, out) [1, 24] "a broadcast from lane 31 in a block of 24",
        "use of a value that was shuffled from a lane that does not exist in this block" => [23; 24];
    lane_as_index(x, out) [1, 64] IsRight "`t % 32` in place of `warp::lane()`",
        "data race on `tile[0]` in shared memory" => 0..64;
    narrow_mask(x, out) [1, 64] IsRight "a mask of lanes is a `u32`",
        "integer overflow: attempt to shift left with overflow" => (0..64).map(|t| t % 2);
}

#[kernel(MENDED = [false, true])]
fn two_barriers<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let t = thread_idx().x;
    if warp::any(x[t] < 64) {
        out[t] = 1;
        if !MENDED {
            sync_threads(); // 1
        }
    } else {
        if !MENDED {
            sync_threads(); // 2
        }
        out[t] = 2;
    }
    if MENDED {
        sync_threads();
    }
}

#[kernel(MENDED = [false, true])]
fn skipped_barrier<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let t = thread_idx().x;
    let has_work = warp::any(x[t] >= 64);
    if MENDED || has_work {
        sync_threads(); // 1
    }
    out[t] = u32::from(has_work) + 1; // 2
}

#[kernel(MENDED = [false, true])]
fn uneven_loop<const MENDED: bool>(out: &mut [u32], flags: &[Atomic<u32>]) {
    loop {
        let item = flags[0].fetch_add(1, Relaxed) as usize;
        let is_done = if MENDED { block::all(item >= 160) } else { item >= 160 };
        if is_done {
            break;
        }
        if item < 160 {
            out[item] = 1;
        }
        sync_threads(); // 1
    }
    sync_threads(); // 2
}

#[kernel(MENDED = [false, true])]
fn guarded_shuffle<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (t, mut other) = (thread_idx().x, 0);
    if MENDED || t < 20 {
        other = warp::shuffle_xor(x[t], 1); // 1
    }
    out[t] = if t < 20 { other } else { 0 }; // 2
}

#[kernel(MENDED = [false, true])]
fn guarded_vote<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let t = thread_idx().x;
    let is_odd = x[t] % 2 == 1;
    let has_company = (MENDED || is_odd) && warp::ballot(is_odd).count_ones() > 1; // 1
    out[t] = u32::from(is_odd && has_company); // 2
}

#[kernel(MENDED = [false, true])]
fn sum_before_barrier<const MENDED: bool>(x: &[u32], out: &mut [u32], flags: &[Atomic<u32>]) {
    let (t, mut sum) = (flags[0].fetch_add(1, Relaxed) as usize, 0);
    if MENDED || t < 20 {
        sum = warp::sum(if t < 20 { x[t] } else { 0 }); // 1
    }
    sync_threads(); // 2
    if t < 20 {
        out[t] = sum;
    }
}

#[kernel(MENDED = [false, true])]
fn returned_lane<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let t = thread_idx().x;
    if !MENDED && t >= x.len() {
        return;
    }
    let mut sum = if t < x.len() { x[t] } else { 0 };
    for distance in [16, 8, 4, 2, 1] {
        sum += warp::shuffle_down(sum, distance); // 1
    }
    if t == 0 {
        out[0] = sum; // 2
    }
}

#[kernel(MENDED = [false, true])]
fn partial_warp<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let t = thread_idx().x;
    let last = warp::shuffle(x[t], if MENDED { block_dim().x - 1 } else { 31 }); // 1
    out[t] = last; // 2
}

#[kernel(MENDED = [false, true])]
fn lane_as_index<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let (tile, t) = (shared::<[u32; 64]>(), thread_idx().x);
    let slot = t / warp::size() * warp::size() + if MENDED { warp::lane() } else { t % 32 };
    tile[slot] = x[t]; // 1 2
    warp::sync();
    out[t] = tile[slot];
}

#[kernel(MENDED = [false, true])]
fn narrow_mask<const MENDED: bool>(x: &[u32], out: &mut [u32]) {
    let t = thread_idx().x;
    let odd = warp::ballot(x[t] % 2 == 1);
    let own = if MENDED { 1 << warp::lane() } else { u64::from(1u32 << warp::lane()) }; // 1
    out[t] = u32::from(odd & own != 0);
}
