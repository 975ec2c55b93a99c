//! Waits that never end.

use kernel_runtime::prelude::*;

pairs! { |x, out, data, flags|
    later_block(out, flags) [4, 1] MayHang "a block waits for the next one",
        "deadlock: a loop waits for a change that no running thread will make" => [1; 4];
    homemade_grid_barrier(out, flags) [4, 32] MayHang "a counter serves as a barrier for the grid",
        "deadlock: a loop waits for a change that no running thread will make" => [4; 128];
    lock_left_held(x, out, flags) [4, 1] MayHang "an early return keeps a lock",
        "deadlock: a loop waits for a change that no running thread will make" => [3];
    flag_after_barrier(out, flags) [1, 128] MayHang "a thread waits before a barrier for a flag that is set after it",
        "deadlock: a loop waits for a change that no running thread will make" => [1; 128];
    plain_flag(out, data) [2, 1] MayHang "a loop waits on a flag that is not atomic",
        "data race on `data[0]` in global memory" => [1; 2];
}

#[kernel(MENDED = [false, true])]
fn later_block<const MENDED: bool>(out: &mut [u32], flags: &[Atomic<u32>]) {
    let block = block_idx().x;
    let other = if MENDED { block.wrapping_sub(1) } else { block + 1 };
    while other < grid_dim().x && flags[other].load(Acquire) == 0 {} // 1
    out[block] = 1;
    flags[block].store(1, Release);
}

#[kernel(MENDED = [false, true])]
fn homemade_grid_barrier<const MENDED: bool>(out: &mut [u32], flags: &[Atomic<u32>]) {
    if thread_idx().x == 0 {
        flags[0].fetch_add(1, Release);
    }
    if MENDED {
        grid::sync();
    }
    while (flags[0].load(Acquire) as usize) < grid_dim().x {} // 1
    out[global_idx().x] = flags[0].load(Relaxed);
}

#[kernel(MENDED = [false, true])]
fn lock_left_held<const MENDED: bool>(x: &[u32], out: &mut [u32], flags: &[Atomic<u32>]) {
    while flags[0].swap(1, Acquire) == 1 {} // 1
    if x[block_idx().x] != 1 {
        out[0] += 1;
    } else if !MENDED {
        return;
    }
    flags[0].store(0, Release);
}

#[kernel(MENDED = [false, true])]
fn flag_after_barrier<const MENDED: bool>(out: &mut [u32], flags: &[Atomic<u32>]) {
    let t = thread_idx().x;
    if MENDED && t == 64 {
        flags[0].store(1, Release);
    }
    while t == 0 && flags[0].load(Acquire) == 0 {} // 1
    sync_threads();
    if t == 64 {
        flags[0].store(1, Release);
    }
    out[t] = 1;
}

#[kernel(MENDED = [false, true])]
fn plain_flag<const MENDED: bool>(out: &mut [u32], data: &mut [u32]) {
    if block_idx().x == 0 {
        if MENDED {
            Atomic::from_mut(&mut data[0]).store(1, Relaxed);
        } else {
            data[0] = 1; // 1
        }
    }
    while (if MENDED { Atomic::from_mut(&mut data[0]).load(Relaxed) } else { data[0] }) == 0 {} // 2
    out[block_idx().x] = 1;
}
