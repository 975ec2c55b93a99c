//! `fetch_add`, and threads that wait for each other through it.

use kernel_runtime::{Result, prelude::*};

use crate::support::*;

/// 200 threads in 8 blocks add to the middle one of three cells. Each must see a different old value.
macro_rules! counts {
    ($($test:ident: $ty:ty = $start:expr;)*) => {$(
        #[test]
        fn $test() -> Result<()> {
            #[kernel]
            fn take_turns(step: $ty, cells: &[Atomic<$ty>], seen: &mut [$ty]) {
                seen[global_idx().x] = cells[1].fetch_add(step, Relaxed);
            }

            let (dev, start, one, other) = (device(), $start, 1 as $ty, 3 as $ty);
            let (mut cells, mut seen) = (dev.upload(&[other, start, other])?, dev.zeros(200)?);
            take_turns(one, &mut cells, &mut seen).launch(&dev, Grid::new(8, 25))?;
            let after = |turns: i128| (start as i128 + turns) as $ty;
            assert_eq!(cells.to_vec()?, [other, after(200), other]);
            let seen = seen.to_vec()?;
            assert!((0..200).all(|turn| seen.contains(&after(turn))), "{seen:?}");
            Ok(())
        }
    )*};
}

counts! {
    adds_u8: u8 = u8::MAX - 9;
    adds_u16: u16 = u16::MAX - 9;
    adds_u32: u32 = u32::MAX - 9;
    adds_u64: u64 = u64::MAX - 9;
    adds_usize: usize = u32::MAX as usize - 9;
    adds_i8: i8 = -9i8;
    adds_i16: i16 = -9i16;
    adds_i32: i32 = i32::MAX - 9;
    adds_i64: i64 = -9i64;
    adds_isize: isize = isize::MAX - 9;
    adds_f32: f32 = -9f32;
    adds_f64: f64 = 1e15f64;
}

#[test]
fn a_histogram_gathers_in_shared_memory() -> Result<()> {
    #[kernel(block = 256)]
    fn histogram(data: &[u8], totals: &[Atomic<u32>]) {
        let bins = shared::<[Atomic<u32>; 256]>();
        let bin = &bins[thread_idx().x];
        // It starts with any value, and adding the negation clears that.
        bin.fetch_add(0u32.wrapping_sub(bin.fetch_add(0, Relaxed)), Relaxed);
        sync_threads();
        for i in (global_idx().x..data.len()).step_by(global_dim().x) {
            bins[data[i] as usize].fetch_add(1, Relaxed);
        }
        sync_threads();
        totals[thread_idx().x].fetch_add(bin.fetch_add(0, Relaxed), Relaxed);
    }

    let (dev, mut random) = (device(), fastrand::Rng::with_seed(1));
    let data: Vec<u8> = (0..20_000).map(|_| random.u8(..) & random.u8(..)).collect();
    let mut totals = dev.zeros(256)?;
    histogram(&dev.upload(&data)?, &mut totals).launch(&dev, Grid::new(7, 256))?;
    let mut expected = [0; 256];
    data.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    assert_eq!(totals.to_vec()?, expected);
    Ok(())
}

#[test]
fn a_block_waits_for_an_earlier_one_and_sees_its_writes() -> Result<()> {
    /// Each block takes a ticket, and when its turn comes adds 77 to what the last one stored.
    #[kernel]
    fn relay(counters: &[Atomic<u32>], values: &mut [u32]) {
        let ticket = counters[0].fetch_add(1, Relaxed);
        while counters[1].fetch_add(0, Acquire) != ticket {}
        values[ticket as usize + 1] = values[ticket as usize] + 77;
        counters[1].fetch_add(1, Release);
    }

    let dev = device();
    let mut values = dev.zeros(41)?;
    relay(&mut dev.zeros(2)?, &mut values).launch(&dev, Grid::new(40, 1))?;
    assert_eq!(values.to_vec()?, (0..41).map(|i| i * 77).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_thread_waits_for_a_later_one_of_its_block() -> Result<()> {
    #[kernel]
    fn count_down(turn: &[Atomic<usize>], order: &mut [usize]) {
        while turn[0].fetch_add(0, Acquire) != block_dim().x - 1 - thread_idx().x {}
        order[turn[0].fetch_add(1, AcqRel)] = thread_idx().x;
    }

    let dev = device();
    let mut order = dev.zeros(70)?;
    count_down(&mut dev.zeros(1)?, &mut order).launch(&dev, Grid::new(1, 70))?;
    assert_eq!(order.to_vec()?, (0..70).rev().collect::<Vec<_>>());
    Ok(())
}
