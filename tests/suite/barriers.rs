//! Shared memory, a thread's own memory, and `sync_threads`.

use kernel_runtime::{Result, prelude::*};

use crate::support::*;

#[test]
fn each_block_sums_its_own_part_in_shared_memory() -> Result<()> {
    #[kernel(block = 128)]
    fn block_sums(data: &[u32], sums: &mut [u32]) {
        let (partial, t) = (shared::<[u32; 128]>(), thread_idx().x);
        partial[t] = if global_idx().x < data.len() { data[global_idx().x] } else { 0 };
        let mut step = 64;
        while step > 0 {
            sync_threads();
            if t < step {
                partial[t] += partial[t + step];
            }
            step /= 2;
        }
        if t == 0 {
            sums[block_idx().x] = partial[0];
        }
    }

    let (dev, data) = (device(), (0..5000).map(|i| i * i % 1009).collect::<Vec<u32>>());
    let mut sums = dev.zeros(data.len().div_ceil(128))?;
    block_sums(&dev.upload(&data)?, &mut sums).launch(&dev, data.len())?;
    assert_eq!(sums.to_vec()?, data.chunks(128).map(|part| part.iter().sum()).collect::<Vec<u32>>());
    Ok(())
}

#[test]
fn shared_variables_of_any_alignment_do_not_overlap() -> Result<()> {
    #[kernel(block = [4, 4, 4])]
    fn reverse(out: &mut [u128]) {
        let (bytes, wide, flags) = (shared::<[u8; 65]>(), shared::<[u128; 64]>(), shared::<[bool; 64]>());
        let t = (thread_idx().z * 4 + thread_idx().y) * 4 + thread_idx().x;
        bytes[t] = t as u8;
        wide[t] = (t as u128) << 100;
        flags[t] = t.is_multiple_of(3);
        sync_threads();
        out[t] = wide[63 - t] + bytes[63 - t] as u128 + 1000 * flags[63 - t] as u128;
    }

    let dev = device();
    let mut out = dev.zeros(64)?;
    reverse(&mut out).launch(&dev, [4, 4, 4])?;
    let expected: Vec<_> = (0..64).rev().map(|t| (t << 100) + t + 1000 * u128::from(t % 3 == 0)).collect();
    assert_eq!(out.to_vec()?, expected);
    Ok(())
}

#[test]
fn a_barrier_is_not_copied_into_branches() -> Result<()> {
    #[kernel]
    #[expect(clippy::needless_range_loop, reason = "the loop is over rounds")]
    fn add_twice(out: &mut [[u32; 2]]) {
        let (cell, t) = (shared::<u32>(), thread_idx().x);
        if t == 0 {
            *cell = 0;
        }
        #[unroll]
        for round in 0..2 {
            if t == 0 {
                *cell += 5;
            }
            sync_threads();
            out[t][round] = *cell;
            sync_threads();
        }
    }

    let dev = device();
    let mut out = dev.zeros(96)?;
    add_twice(&mut out).launch(&dev, Grid::new(1, 96))?;
    assert_eq!(out.to_vec()?, [[5, 10]; 96]);
    Ok(())
}

#[test]
fn no_value_goes_stale_across_a_barrier() -> Result<()> {
    #[kernel]
    fn reread(global: &mut [u32], out: &mut [[u32; 4]]) {
        let (cell, t) = (shared::<u32>(), thread_idx().x);
        if t == 0 {
            *cell = 3;
        }
        sync_threads();
        let before = (global[0], *cell);
        sync_threads();
        if t == 70 {
            global[0] = 2;
            *cell = 4;
        }
        sync_threads();
        out[t] = [before.0, global[0], before.1, *cell];
    }

    let dev = device();
    let mut out = dev.zeros(96)?;
    reread(&mut dev.upload(&[1])?, &mut out).launch(&dev, Grid::new(1, 96))?;
    assert_eq!(out.to_vec()?, [[1, 2, 3, 4]; 96]);
    Ok(())
}

#[test]
fn threads_that_have_returned_are_not_waited_for() -> Result<()> {
    #[kernel]
    fn rotate(out: &mut [usize]) {
        let (cells, t) = (shared::<[usize; 128]>(), thread_idx().x);
        if t >= out.len() {
            return;
        }
        cells[t] = t;
        sync_threads();
        out[t] = cells[(t + 1) % out.len()];
    }

    let dev = device();
    for live in [1, 32, 45, 127] {
        let mut out = dev.zeros(live)?;
        rotate(&mut out).launch(&dev, Grid::new(1, 128))?;
        assert_eq!(out.to_vec()?, (1..live).chain([0]).collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn each_thread_keeps_its_own_large_array_across_a_barrier() -> Result<()> {
    #[kernel]
    fn remember(pick: usize, out: &mut [u32]) {
        let mut own = [0u32; 4096];
        for i in (0..4096).step_by(63) {
            own[i] = (i + global_idx().x) as u32;
        }
        sync_threads();
        out[global_idx().x] = own[pick] + own[pick + 1];
    }

    // A block's arrays together are larger than a worker's stack.
    let dev = device();
    let mut out = dev.zeros(512)?;
    remember(630, &mut out).launch(&dev, Grid::new(2, 256))?;
    assert_eq!(out.to_vec()?, (630..630 + 512).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn the_cpu_reports_threads_that_wait_at_different_places() -> Result<()> {
    #[kernel]
    fn split(out: &mut [u32]) {
        // The compiler would refuse a test of the index itself.
        if warp::shuffle_xor(thread_idx().x, 1) == 41 {
            out[0] = warp::shuffle(1u32, 0);
        }
        sync_threads();
    }

    let (cpu, line) = (Device::cpu(), line!());
    let mut out = cpu.zeros(1)?;
    split(&mut out).launch(&cpu, Grid::new(1, 64))?;
    assert_fails(out.to_vec(), "kernel `split` deadlocked in block (0, 0, 0)");
    assert_fails(out.to_vec(), &format!("thread (40, 0, 0) waits at {}:{}:", file!(), line - 5));
    assert_fails(out.to_vec(), &format!("thread (32, 0, 0) waits at {}:{}:", file!(), line - 3));
    Ok(())
}
