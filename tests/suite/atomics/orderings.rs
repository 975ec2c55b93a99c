//! Orderings and fences, and threads that wait for each other through them.

use std::{
    panic,
    sync::atomic::{self, AtomicU32, Ordering},
};

use kernel_runtime::{Result, Stage, prelude::*, trace};

use crate::support::*;

#[device]
const ORDERINGS: [Ordering; 5] = [Relaxed, Acquire, Release, AcqRel, SeqCst];

/// Each operation that takes an ordering, for our atomics and for std's.
macro_rules! operation {
    ($(#[$attribute:meta])* $name:ident, $cell:ty, $fence:path) => {
        $(#[$attribute])*
        fn $name(kind: usize, cell: &$cell, order: Ordering, failure: Ordering) -> u32 {
            let number = |result: std::result::Result<u32, u32>| result.unwrap_or_else(|found| found + 100);
            match kind {
                0 => return number(cell.compare_exchange(5, 6, order, failure)),
                1 => return number(cell.compare_exchange(4, 6, order, failure)),
                2 => return number(cell.compare_exchange_weak(4, 6, order, failure)),
                3 => return cell.load(order),
                4 => return cell.swap(7, order),
                5 => return cell.fetch_add(3, order),
                6 => return cell.fetch_nand(3, order),
                7 => cell.store(8, order),
                _ => $fence(order),
            }
            0
        }
    };
}

operation!(
    #[device]
    ours,
    Atomic<u32>,
    fence
);
operation!(of_std, AtomicU32, atomic::fence);

#[test]
fn every_ordering_works_or_panics_as_in_std() -> Result<()> {
    #[kernel]
    fn operate(kind: usize, order: usize, failure: usize, cells: &[Atomic<u32>]) {
        cells[1].store(ours(kind, &cells[0], ORDERINGS[order], ORDERINGS[failure]), Relaxed);
    }

    let dev = device();
    for (kind, order) in (0..9).flat_map(|kind| (0..5).map(move |order| (kind, order))) {
        for (failure, &on_failure) in ORDERINGS.iter().enumerate().take(if kind < 3 { 5 } else { 1 }) {
            let (cell, mut cells) = (AtomicU32::new(5), dev.upload(&[5, 0])?);
            operate(kind, order, failure, &mut cells).launch(&dev, Grid::new(1, 1))?;
            match panic::catch_unwind(|| of_std(kind, &cell, ORDERINGS[order], on_failure)) {
                Ok(result) => assert_eq!(cells.to_vec()?, [cell.into_inner(), result], "{kind}, {order}, {failure}"),
                Err(message) => assert_fails(cells.to_vec(), message.downcast_ref::<&str>().unwrap()),
            }
        }
    }
    Ok(())
}

/// Each block takes a ticket, and when its turn comes adds 77 to what the last one stored.
#[kernel(WAY = [0, 1, 2, 3])]
fn relay<const WAY: usize>(counters: &[Atomic<u32>], values: &mut [u32]) {
    let (ticket, turn) = (counters[0].fetch_add(1, Relaxed), &counters[1]);
    match WAY {
        0 => while turn.load(Acquire) != ticket {},
        1 => while turn.load(SeqCst) != ticket {},
        2 => while turn.fetch_add(0, Acquire) != ticket {},
        _ => {
            while turn.load(Relaxed) != ticket {}
            fence(Acquire);
        }
    }
    values[ticket as usize + 1] = values[ticket as usize] + 77;
    match WAY {
        0 => turn.store(ticket + 1, Release),
        1 => turn.store(ticket + 1, SeqCst),
        2 => _ = turn.fetch_add(1, Release),
        _ => {
            fence(Release);
            turn.store(ticket + 1, Relaxed);
        }
    }
}

#[test]
fn a_block_waits_for_an_earlier_one_and_sees_its_writes() -> Result<()> {
    fn check<const WAY: usize>(in_ptx: &[&str]) -> Result<()> {
        let dev = device();
        let (mut counters, mut values) = (dev.zeros(2)?, dev.zeros(41)?);
        let (launched, launches) = trace(|| relay::<WAY>(&mut counters, &mut values).launch(&dev, Grid::new(40, 1)));
        launched?;
        assert_eq!(values.to_vec()?, (0..41).map(|i| i * 77).collect::<Vec<_>>());
        let ptx = launches[0].code(Stage::Ptx)?;
        assert!(in_ptx.iter().all(|text| ptx.contains(text)), "{in_ptx:?} in {ptx}");
        Ok(())
    }

    check::<0>(&["ld.acquire.gpu", "st.release.gpu"])?;
    check::<1>(&["fence.sc.gpu"])?;
    check::<2>(&[".acquire.gpu", ".release.gpu"])?;
    check::<3>(&["ld.relaxed.gpu", "fence.acq_rel.gpu"])
}

#[test]
fn a_thread_waits_for_a_later_one_of_its_block() -> Result<()> {
    #[kernel]
    fn count_down(order: &mut [usize]) {
        let turn = shared::<Atomic<usize>>();
        turn.store(0, Relaxed);
        sync_threads();
        while turn.load(Acquire) != block_dim().x - 1 - thread_idx().x {}
        order[turn.fetch_add(1, AcqRel)] = thread_idx().x;
    }

    let Some(dev) = device_with_independent_lanes() else { return Ok(()) };
    let mut order = dev.zeros(70)?;
    count_down(&mut order).launch(&dev, Grid::new(1, 70))?;
    assert_eq!(order.to_vec()?, (0..70).rev().collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_lock_guards_plain_memory() -> Result<()> {
    #[kernel]
    fn count(lock: &[Atomic<u8>], total: &mut [u64]) {
        while lock[0].compare_exchange_weak(0, 1, Acquire, Relaxed).is_err() {}
        total[0] += global_idx().x as u64;
        lock[0].store(0, Release);
    }

    let Some(dev) = device_with_independent_lanes() else { return Ok(()) };
    let mut total = dev.zeros(1)?;
    count(&mut dev.zeros(1)?, &mut total).launch(&dev, Grid::new(6, 50))?;
    assert_eq!(total.to_vec()?, [299 * 300 / 2]);
    Ok(())
}

#[test]
fn warps_take_a_lock_and_wait_for_later_ones() -> Result<()> {
    /// One lane acts for each warp, so this ends in lockstep too.
    #[kernel]
    fn count_down(lock: &[Atomic<u8>], total: &mut [usize]) {
        let turn = shared::<Atomic<usize>>();
        turn.store(0, Relaxed);
        sync_threads();
        if warp::lane() == 0 {
            let place = (block_dim().x - 1 - thread_idx().x) / warp::size();
            while turn.load(Acquire) != place {}
            while lock[0].compare_exchange_weak(0, 1, Acquire, Relaxed).is_err() {}
            total[0] += place + 1;
            lock[0].store(0, Release);
            turn.store(place + 1, Release);
        }
    }

    let dev = device();
    let (mut total, warps) = (dev.zeros(1)?, 256 / warp_size(&dev));
    count_down(&mut dev.zeros(1)?, &mut total).launch(&dev, Grid::new(6, 256))?;
    assert_eq!(total.to_vec()?, [6 * warps * (warps + 1) / 2]);
    Ok(())
}

#[test]
fn waits_end_after_a_panic() -> Result<()> {
    /// The thread that was to open the gate panics instead.
    #[kernel]
    fn stand_up(way: u32, opener: u32, cells: &[Atomic<u32>]) {
        let (gate, own_gate) = (&cells[1], shared::<Atomic<u32>>());
        own_gate.store(1, Relaxed);
        sync_threads();
        assert!(cells[0].fetch_add(1, Relaxed) != opener, "no key");
        match way {
            0 => while gate.load(Acquire) == 1 {},
            1 => while gate.swap(1, Acquire) == 1 {},
            2 => while gate.compare_exchange(0, 1, Acquire, Relaxed).is_err() {},
            3 => while gate.fetch_update(Relaxed, Relaxed, |it| (it == 0).then_some(1)).is_err() {},
            4 => while !cells[1..].iter().all(|gate| gate.fetch_or(0, Relaxed) == 0) {},
            _ => while own_gate.load(Relaxed) == 1 {},
        }
    }

    let dev = device();
    for way in 0..6 {
        for (blocks, opener) in [(1, 0), (1, 69), (5, 40)] {
            let mut cells = dev.upload(&[0, 1])?;
            stand_up(way, opener, &mut cells).launch(&dev, Grid::new(blocks, 70))?;
            assert_fails(cells.to_vec(), "no key");
        }
    }
    Ok(())
}
