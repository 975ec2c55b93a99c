//! Correct programs that come close to a finding, and must get none.

use kernel_runtime::{Buffer, Call, Result, prelude::*};

use crate::support::{device, device_with_independent_lanes};

type Program = for<'a> fn(&'a mut Buffer<u32>, &'a mut Buffer<u32>) -> Call<'a>;

/// Checks that two blocks of 96 threads leave `expected` at the start of `out`, given zeroed `out` and `cells`.
#[track_caller]
fn check(kernel: Program, expected: impl IntoIterator<Item = u32>) {
    check_on(Some(device()), kernel, expected);
}

/// Does what [`check`] does, on the sanitizers and on `other`.
#[track_caller]
fn check_on(other: Option<Device>, kernel: Program, expected: impl IntoIterator<Item = u32>) {
    let expected = Vec::from_iter(expected);
    for dev in [Device::sanitizer(), Device::sanitizer64()].into_iter().chain(other) {
        let run = || -> Result<_> {
            let (mut out, mut cells) = (dev.zeros(192)?, dev.zeros(512)?);
            kernel(&mut out, &mut cells).launch(&dev, Grid::new(2, 96))?;
            out.to_vec()
        };
        assert_eq!(run().unwrap_or_else(|error| panic!("on {dev}: {error}"))[..expected.len()], expected, "on {dev}");
    }
}

#[test]
fn every_thread_takes_one_lock() {
    #[kernel]
    fn count(out: &mut [u32], cells: &[Atomic<u32>]) {
        while cells[0].compare_exchange(0, 1, Acquire, Relaxed).is_err() {}
        out[0] += 1;
        cells[0].store(0, Release);
    }
    check_on(device_with_independent_lanes(), count, [192]);
}

#[test]
fn one_thread_locks_for_its_block_with_fences() {
    #[kernel]
    fn count(out: &mut [u32], cells: &[Atomic<u32>]) {
        let t = thread_idx().x;
        while t == 0 && cells[0].swap(1, Relaxed) == 1 {}
        fence(SeqCst);
        sync_threads();
        out[t] += 1;
        fence(SeqCst);
        sync_threads();
        if t == 95 {
            cells[0].store(0, Relaxed);
        }
    }
    check(count, [2; 96]);
}

#[test]
fn the_last_reader_overwrites() {
    #[kernel]
    fn recycle(out: &mut [u32], cells: &[Atomic<u32>]) {
        let seen = out[0];
        if cells[0].fetch_add(1, AcqRel) == 191 {
            out[0] = seen + 5;
        }
    }
    check(recycle, [5]);
}

#[test]
fn threads_take_turns() {
    #[kernel]
    fn relay(out: &mut [u32], cells: &[Atomic<u32>]) {
        let turn = block_idx().x * 96 + 95 - thread_idx().x;
        while cells[0].load(Acquire) as usize != turn {}
        out[turn] = if turn == 0 { 0 } else { out[turn - 1] + 1 };
        cells[0].fetch_add(1, Release);
    }
    check_on(device_with_independent_lanes(), relay, 0..192);
}

#[test]
fn loops_of_uneven_length_poll_and_then_meet() {
    #[kernel]
    fn insert(out: &mut [u32], cells: &[Atomic<u32>]) {
        let key = global_idx().x as u32 + 1;
        for _ in 0..2 {
            let mut slot = key as usize % 5;
            while cells[slot].compare_exchange(0, key, Relaxed, Relaxed).is_err_and(|other| other != key) {
                slot += 1;
            }
            out[global_idx().x] += warp::shuffle_xor(1, 1) + block::sum(1);
        }
    }
    check(insert, [194; 192]);
}

#[test]
fn a_loop_polls_a_flag_that_stays_clear() {
    #[kernel]
    fn search(out: &mut [u32], cells: &[Atomic<u32>]) {
        let mut tried = [0u32; 4];
        while cells[0].load(Relaxed) == 0 && tried[thread_idx().x % 4] < 50 {
            tried[thread_idx().x % 4] += 1;
        }
        out[global_idx().x] = tried.iter().sum();
    }
    check(search, [50; 192]);
}

#[test]
fn threads_write_and_return_while_others_meet() {
    #[kernel]
    fn shrink(out: &mut [u32], _cells: &[Atomic<u32>]) {
        let (i, t) = (global_idx().x, thread_idx().x);
        for round in 0..3 {
            if t % 4 == round {
                out[i] = 1;
                return;
            }
            sync_threads();
            warp::sync();
        }
        out[i] = 1;
    }
    check(shrink, [1; 192]);
}

#[test]
fn warps_go_their_own_ways() {
    #[kernel]
    fn specialise(out: &mut [u32], _cells: &[Atomic<u32>]) {
        let mut value = 1;
        for _ in 0..thread_idx().x / 64 + 1 {
            value += warp::shuffle_xor(value, 1);
        }
        if thread_idx().x < 64 {
            value += warp::shuffle_xor(value, 2);
        }
        out[global_idx().x] = value;
    }
    check(specialise, [4; 192]);
}

#[test]
fn values_from_missing_lanes_are_discarded() {
    #[kernel]
    fn sum(out: &mut [u32], _cells: &[Atomic<u32>]) {
        let t = thread_idx().x;
        if global_idx().x >= 20 {
            return;
        }
        let (mut checked, mut unchecked) = (1, 1);
        for distance in [16, 8, 4, 2, 1] {
            let other = warp::shuffle_down(checked, distance);
            checked += if t + distance < 20 { other } else { 0 };
            // Only lanes 0 to 15 reach lane 0.
            unchecked += if distance < 16 { warp::shuffle_down(unchecked, distance) } else { 0 };
        }
        if t == 0 {
            (out[0], out[1]) = (checked, unchecked);
        }
    }
    check(sum, [20, 16]);
}

#[test]
fn neighbours_write_their_own_bytes_and_leave_others_unwritten() {
    #[kernel]
    fn bytes(out: &mut [u32], _cells: &[Atomic<u32>]) {
        let (tile, t) = (shared::<[[u8; 3]; 96]>(), thread_idx().x);
        tile[t][0] = t as u8;
        tile[95 - t][1] = 1;
        sync_threads();
        let [first, second, _] = tile[t ^ 1];
        out[global_idx().x] = u32::from(first + second);
    }
    check(bytes, (0..96).map(|t| (t ^ 1) + 1));
}

#[test]
fn arithmetic_at_the_edges_of_its_type() {
    #[kernel]
    fn edges(out: &mut [u32], _cells: &[Atomic<u32>]) {
        let t = thread_idx().x as u8;
        let steps = (t..=255).count() + (t..255).step_by(200).count() + (0..=t).rev().step_by(200).count();
        let fits = t.checked_sub(200).is_none() && t.saturating_mul(255) >= t && (t < 1 || t - 1 < t);
        let least = (i32::MIN + i32::from(t)).unsigned_abs().abs_diff(u32::MAX).div_ceil(u32::MAX);
        out[global_idx().x] = steps as u32 + u32::from(fits) + least + u32::from(t.rotate_left(8) ^ t);
    }
    check(edges, (0..96).map(|t| 256 - t + if t < 55 { 2 } else { 1 } + 3));
}
