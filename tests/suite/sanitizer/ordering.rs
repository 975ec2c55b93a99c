//! Data that is handed over through atomics, with an ordering that is too weak or in the wrong place.

use kernel_runtime::prelude::*;

pairs! { |x, out, data, flags|
    no_release(out, data, flags) [2, 1] "a flag is set with `Relaxed`",
        "data race on `data[0]` in global memory" => [42];
    no_acquire(out, data, flags) [2, 1] "a flag is read with `Relaxed`",
        "data race on `data[0]` in global memory" => [42];
    late_fence(out, data, flags) [2, 1] "the fence comes after the flag is set",
        "data race on `data[0]` in global memory" => [42];
    wrong_fence(out, data, flags) [2, 1] "the reader's fence is `Release`",
        "data race on `data[0]` in global memory" => [42];
    early_flag(x, out, data, flags) [2, 64] "one thread sets the flag before its block has written",
        "data race on `data[1]` in global memory" => 0..64;
    lone_waiter(x, out, data, flags) [2, 64] "one thread waits for the flag, and its block does not",
        "data race on `data[1]` in global memory" => 0..64;
    relaxed_unlock(out, flags) [4, 1] "a lock is released with `Relaxed`",
        "data race on `out[0]` in global memory" => [4];
    early_unlock(out, flags) [4, 1] "a lock is released before the write",
        "data race on `out[0]` in global memory" => [4];
    last_block(x, out, data, flags) [4, 64] "a last-block reduction counts with `Relaxed`",
        "data race on `data[0]` in global memory" => [32640];
    look_back(x, out, data, flags) [8, 32] "a decoupled look-back scan has `Relaxed` flags",
        "data race on `data[1]` in global memory" => (0..256).map(|i| i * (i + 1) / 2);
    shared_mailbox(out) [1, 128] "warps hand a value over with a `Relaxed` flag",
        "data race on `letter` in shared memory" => [42];
}

#[kernel(MENDED = [false, true])]
fn no_release<const MENDED: bool>(out: &mut [u32], data: &mut [u32], flags: &[Atomic<u32>]) {
    if block_idx().x == 0 {
        data[0] = 42; // 1
        flags[0].store(1, if MENDED { Release } else { Relaxed });
    } else {
        while flags[0].load(Acquire) == 0 {}
        out[0] = data[0]; // 2
    }
}

#[kernel(MENDED = [false, true])]
fn no_acquire<const MENDED: bool>(out: &mut [u32], data: &mut [u32], flags: &[Atomic<u32>]) {
    if block_idx().x == 0 {
        data[0] = 42; // 1
        flags[0].store(1, Release);
    } else {
        while flags[0].load(if MENDED { Acquire } else { Relaxed }) == 0 {}
        out[0] = data[0]; // 2
    }
}

#[kernel(MENDED = [false, true])]
fn late_fence<const MENDED: bool>(out: &mut [u32], data: &mut [u32], flags: &[Atomic<u32>]) {
    if block_idx().x == 0 {
        data[0] = 42; // 1
        if MENDED {
            fence(Release);
        }
        flags[0].store(1, Relaxed);
        fence(Release);
    } else {
        while flags[0].load(Acquire) == 0 {}
        out[0] = data[0]; // 2
    }
}

#[kernel(MENDED = [false, true])]
fn wrong_fence<const MENDED: bool>(out: &mut [u32], data: &mut [u32], flags: &[Atomic<u32>]) {
    if block_idx().x == 0 {
        data[0] = 42; // 1
        flags[0].store(1, Release);
    } else {
        while flags[0].load(Relaxed) == 0 {}
        fence(if MENDED { Acquire } else { Release });
        out[0] = data[0]; // 2
    }
}

#[kernel(MENDED = [false, true])]
fn early_flag<const MENDED: bool>(x: &[u32], out: &mut [u32], data: &mut [u32], flags: &[Atomic<u32>]) {
    let t = thread_idx().x;
    if block_idx().x == 0 {
        data[t] = x[t]; // 1
        if MENDED {
            sync_threads();
        }
        if t == 0 {
            flags[0].store(1, Release);
        }
    } else {
        while flags[0].load(Acquire) == 0 {}
        out[t] = data[t]; // 2
    }
}

#[kernel(MENDED = [false, true])]
fn lone_waiter<const MENDED: bool>(x: &[u32], out: &mut [u32], data: &mut [u32], flags: &[Atomic<u32>]) {
    let t = thread_idx().x;
    if block_idx().x == 0 {
        data[t] = x[t]; // 1
        flags[0].fetch_add(1, Release);
    } else {
        while t == 0 && flags[0].load(Acquire) < 64 {}
        if MENDED {
            sync_threads();
        }
        out[t] = data[t]; // 2
    }
}

#[kernel(MENDED = [false, true])]
fn relaxed_unlock<const MENDED: bool>(out: &mut [u32], flags: &[Atomic<u32>]) {
    while flags[0].compare_exchange(0, 1, Acquire, Relaxed).is_err() {}
    out[0] += 1; // 1 2
    flags[0].store(0, if MENDED { Release } else { Relaxed });
}

#[kernel(MENDED = [false, true])]
fn early_unlock<const MENDED: bool>(out: &mut [u32], flags: &[Atomic<u32>]) {
    while flags[0].swap(1, Acquire) == 1 {}
    let count = out[0]; // 2
    if !MENDED {
        flags[0].store(0, Release);
    }
    out[0] = count + 1; // 1
    if MENDED {
        flags[0].store(0, Release);
    }
}

#[kernel(MENDED = [false, true])]
fn last_block<const MENDED: bool>(x: &[u32], out: &mut [u32], data: &mut [u32], flags: &[Atomic<u32>]) {
    let (total, blocks) = (block::sum(x[global_idx().x]), grid_dim().x);
    if thread_idx().x == 0 {
        data[block_idx().x] = total; // 1
        if flags[0].fetch_add(1, if MENDED { AcqRel } else { Relaxed }) as usize == blocks - 1 {
            for block in 0..blocks {
                out[0] += data[block]; // 2
            }
        }
    }
}

/// A block's flag is 1 when its own total is at `data[2 * block]`, and 2 when the total so far follows that.
#[kernel(MENDED = [false, true])]
fn look_back<const MENDED: bool>(x: &[u32], out: &mut [u32], data: &mut [u32], flags: &[Atomic<u32>]) {
    let (before, block) = (shared::<u32>(), block_idx().x);
    let (release, acquire) = if MENDED { (Release, Acquire) } else { (Relaxed, Relaxed) };
    let scanned = block::scan(x[global_idx().x], |a, b| a + b);
    if thread_idx().x == block_dim().x - 1 {
        data[2 * block] = scanned;
        flags[block].store(1, release);
        let (mut sum, mut other) = (0, block);
        while other > 0 {
            let flag = flags[other - 1].load(acquire) as usize;
            if flag > 0 {
                sum += data[2 * (other - 1) + flag - 1]; // 2
                other = if flag == 2 { 0 } else { other - 1 };
            }
        }
        data[2 * block + 1] = sum + scanned; // 1
        flags[block].store(2, release);
        *before = sum;
    }
    sync_threads();
    out[global_idx().x] = *before + scanned;
}

#[kernel(MENDED = [false, true])]
fn shared_mailbox<const MENDED: bool>(out: &mut [u32]) {
    let (letter, flag, t) = (shared::<u32>(), shared::<Atomic<u32>>(), thread_idx().x);
    flag.store(0, Relaxed);
    sync_threads();
    if t == 0 {
        while flag.load(Acquire) == 0 {}
        out[0] = *letter; // 2
    } else if t == 64 {
        *letter = 42; // 1
        flag.store(1, if MENDED { Release } else { Relaxed });
    }
}
