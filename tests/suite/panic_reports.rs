//! What a kernel's panic says, and who receives it.

use std::time::Instant;

use kernel_runtime::{Result, Stream, prelude::*};

use crate::support::*;

const GATHER_LINE: u32 = line!() + 4;
#[kernel]
fn gather(table: &[u32], indices: &[u32], out: &mut [u32]) {
    let i = global_idx().x;
    out[i] = table[indices[i] as usize];
}

#[kernel]
fn copy(from: &[u32], to: &mut [u32]) {
    to[thread_idx().x] = from[thread_idx().x];
}

fn pair() -> Grid {
    Grid::new(1, 2)
}

/// Looks up 0 and `index` in `[10, 20]`.
fn look_up(index: u32, out: &mut Buffer<u32>) -> Result<()> {
    let dev = device();
    gather(&dev.upload(&[10, 20])?, &dev.upload(&[0, index])?, out).launch(&dev, pair())
}

#[test]
fn the_message_has_the_place_the_values_and_the_thread() -> Result<()> {
    let mut out = device().zeros(2)?;
    look_up(91, &mut out)?;
    let expected = format!(
        "kernel `gather` panicked at {}:{GATHER_LINE}:14: index out of bounds: the len is 2 but the index is 91 \
         (block (0, 0, 0), thread (1, 0, 0))",
        file!()
    );
    assert_eq!(error_of(out.to_vec()), expected);
    Ok(())
}

#[test]
fn values_are_formatted_as_on_the_host() -> Result<()> {
    #[kernel]
    fn complain(a: i8, b: f32, c: u128, d: bool, out: &mut [u8]) {
        if global_idx().x == 5 && global_idx().y == 4 && global_idx().z == 1 {
            panic!("{{\"é\\\n}} {a:>4} {b:.2} {c:#x} {d} {b:?}");
        }
        Atomic::from_mut(&mut out[0]).store(1, Relaxed);
    }

    let (dev, a, b, c, d) = (device(), -7, 1.005, 3 << 100, true);
    let mut out = dev.zeros(1)?;
    complain(a, b, c, d, &mut out).launch(&dev, Grid::new([2, 2, 2], [3, 3, 1]))?;
    let message = format!("{{\"é\\\n}} {a:>4} {b:.2} {c:#x} {d} {b:?}");
    assert_fails(out.to_vec(), &format!(": {message} (block (1, 1, 1), thread (2, 1, 0))"));
    Ok(())
}

#[test]
fn lists_and_conditions_are_shown_as_on_the_host() {
    #[kernel]
    #[rustfmt::skip]
    fn complain(x: u32, out: &mut [u32]) {
        assert!(x>[1,2][0]+u32::from(!out.is_empty()));
        panic!("{:#?} {:#>3?} {x:}>3}", ([x, 2], (x,)), [x]);
    }

    let report = |x| complain(x, &mut [0]).launch(&device(), Grid::new(1, 1));
    assert_fails(report(0), "assertion failed: x > [1, 2][0] + u32::from(!out.is_empty()) (block");
    assert_fails(report(3), &format!("{:#?} {:#>3?} {:}>3} (block", ([3, 2], (3,)), [3], 3));
}

#[test]
fn synchronize_returns_a_panic_once_and_the_device_goes_on() {
    alone(&[], || {
        let dev = device();
        let mut out = dev.zeros(2)?;
        dev.synchronize()?;
        look_up(91, &mut out)?;
        assert_fails(dev.synchronize(), "the index is 91");
        dev.synchronize()?;
        look_up(1, &mut out)?;
        dev.synchronize()?;
        assert_eq!(out.to_vec()?, [10, 20]);
        Ok(())
    });
}

#[test]
fn synchronize_returns_a_panic_whose_buffer_was_read_or_dropped() {
    alone(&[], || {
        let dev = device();
        look_up(91, &mut dev.zeros(2)?)?;
        assert_fails(dev.synchronize(), "the index is 91");
        let mut out = dev.zeros(2)?;
        for index in 92..99 {
            look_up(index, &mut out)?;
            assert_fails(out.to_vec(), &format!("the index is {index}"));
        }
        assert_fails(dev.synchronize(), "the index is 92");
        dev.synchronize()
    });
}

#[test]
fn separate_panics_are_each_returned_but_consequences_are_not() {
    alone(&[], || {
        let dev = device();
        let (mut first, mut second) = (dev.zeros(2)?, dev.zeros(2)?);
        look_up(91, &mut first)?;
        look_up(92, &mut first)?;
        look_up(93, &mut second)?;
        assert_fails(dev.synchronize(), "the index is 91");
        assert_fails(dev.synchronize(), "the index is 93");
        dev.synchronize()
    });
}

#[test]
fn reads_fail_until_the_panic_is_reported_and_the_buffer_written() -> Result<()> {
    let mut out = device().zeros(2)?;
    look_up(91, &mut out)?;
    assert_fails(out.to_vec(), "the index is 91");
    let mut host = [7, 7];
    assert_fails(out.read_into(&mut host), "the index is 91");
    assert_eq!(host, [7, 7]);
    look_up(1, &mut out)?;
    assert_eq!(out.to_vec()?, [10, 20]);

    look_up(92, &mut out)?;
    look_up(0, &mut out)?;
    assert_fails(out.to_vec(), "the index is 92");
    assert_eq!(out.to_vec()?, [10, 10]);
    Ok(())
}

#[test]
fn a_panic_reaches_what_depends_on_it_and_nothing_else() -> Result<()> {
    let dev = device();
    let (table, indices) = (dev.upload(&[10, 20])?, dev.upload(&[0, 91])?);
    let [mut spoiled, mut before, mut child, mut grandchild, mut unrelated] = [(); 5].map(|()| dev.zeros(2).unwrap());
    copy(&spoiled, &mut before).launch(&dev, pair())?;
    gather(&table, &indices, &mut spoiled).launch(&dev, pair())?;
    copy(&spoiled, &mut child).launch(&dev, pair())?;
    copy(&child, &mut grandchild).launch(&dev, pair())?;
    copy(&table, &mut unrelated).launch(&dev, pair())?;
    drop(child);

    assert_eq!([before.to_vec()?, indices.to_vec()?, unrelated.to_vec()?], [[0, 0], [0, 91], [10, 20]]);
    assert_fails(grandchild.to_vec(), "kernel `gather` panicked");
    copy(&spoiled, &mut unrelated).launch(&dev, pair())?;
    assert_fails(unrelated.to_vec(), "kernel `gather` panicked");
    copy(&table, &mut spoiled).launch(&dev, pair())?;
    copy(&spoiled, &mut unrelated).launch(&dev, pair())?;
    assert_eq!(unrelated.to_vec()?, [10, 20]);
    Ok(())
}

#[test]
fn a_panic_among_more_launches_than_there_are_records_is_kept() {
    alone(&[], || {
        let dev = device();
        let (table, good, bad) = (dev.upload(&[10, 20])?, dev.upload(&[1, 0])?, dev.upload(&[91, 0])?);
        let (mut out, mut spoiled) = (dev.zeros(2)?, dev.zeros(2)?);
        for round in 0..10_000 {
            gather(&table, &good, &mut out).launch(&dev, pair())?;
            if round == 100 {
                gather(&table, &bad, &mut spoiled).launch(&dev, pair())?;
            }
        }
        assert_eq!(out.to_vec()?, [20, 10]);
        assert_fails(dev.synchronize(), "the index is 91");
        dev.synchronize()
    });
}

#[test]
fn a_panic_that_nothing_asks_for_is_printed_at_exit() {
    let Some((_, errors)) = output_of(|| {
        let mut out = device().zeros(2)?;
        look_up(90, &mut out)?;
        assert_fails(out.to_vec(), "the index is 90");
        (100..112).try_for_each(|index| look_up(index, &mut device().zeros(2)?))
    }) else {
        return;
    };
    let is_shown = |index: &u32| errors.contains(&format!("the index is {index} "));
    assert_eq!(Vec::from_iter((90..112).filter(is_shown)), Vec::from_iter(100..110), "{errors}");
    assert!(errors.contains("note: 2 more launches"), "{errors}");
}

#[test]
fn unreported_panics_do_not_slow_later_work() {
    alone(&[], || {
        let dev = Device::cpu();
        let (table, indices) = (dev.upload(&[10, 20])?, dev.upload(&[0, 91])?);
        let mut spoiled = Vec::new();
        // The least of many short times is what other processes disturb least.
        let mut least_time = |rounds: usize| {
            let round = |_| {
                let start = Instant::now();
                for _ in 0..20 {
                    let mut out = dev.upload(&[0, 0]).unwrap();
                    gather(&table, &indices, &mut out).launch(&dev, pair()).unwrap();
                    gather(&table, &indices, &mut out).launch(&dev, pair()).unwrap();
                    spoiled.push(out);
                }
                start.elapsed()
            };
            (0..rounds).map(round).min().unwrap()
        };
        let [early, _, late] = [30, 500, 30].map(&mut least_time);
        assert!(late < 8 * early, "{early:?}, and then {late:?}");
        Ok(())
    });
}

#[test]
fn the_next_launch_on_a_borrowed_stream_returns_a_panic() {
    alone(&[], || {
        let dev = device();
        // SAFETY: the default stream always exists.
        let borrow = || unsafe { Stream::from_raw(&dev, 0, ()) };
        let (table, bad, mut out) = (dev.upload(&[10, 20])?, dev.upload(&[0, 91])?, dev.zeros(2)?);
        gather(&table, &bad, &mut dev.zeros(2)?).launch(&borrow()?, pair())?;
        borrow()?.event()?.wait()?;
        copy(&table, &mut dev.zeros(2)?).launch(&dev, pair())?;
        assert_fails(copy(&table, &mut out).launch(&borrow()?, pair()), "the index is 91");
        assert_eq!(out.to_vec()?, [0, 0]);
        copy(&table, &mut out).launch(&borrow()?, pair())?;
        assert_eq!(out.to_vec()?, [10, 20]);
        Ok(())
    });
}

#[test]
fn a_panic_strands_no_thread_at_a_barrier_or_a_shuffle() -> Result<()> {
    #[kernel]
    fn fail_early(victim: usize, out: &mut [u32]) {
        assert!(global_idx().x != victim, "before the barrier");
        sync_threads();
        out[global_idx().x] = warp::shuffle_xor(1u32, 1);
    }

    let dev = device();
    let mut out = dev.zeros(256)?;
    fail_early(133, &mut out).launch(&dev, Grid::new(2, 128))?;
    assert_fails(out.to_vec(), "before the barrier (block (1, 0, 0), thread (5, 0, 0))");
    fail_early(256, &mut out).launch(&dev, Grid::new(2, 128))?;
    assert_eq!(out.to_vec()?, [1; 256]);
    Ok(())
}

#[test]
fn a_panic_ends_the_wait_for_its_thread() -> Result<()> {
    #[kernel]
    fn wait_in_vain(rounds: u32, flags: &[Atomic<u32>]) {
        if global_idx().x == 0 {
            for _ in 0..rounds {
                flags[1].fetch_add(1, Relaxed);
            }
            assert!(rounds == 0, "no signal");
            flags[0].fetch_add(1, Release);
        }
        while flags[0].fetch_add(0, Acquire) == 0 {}
    }

    let dev = device();
    let mut flags = dev.zeros(2)?;
    wait_in_vain(500, &mut flags).launch(&dev, Grid::new(4, 64))?;
    assert_fails(flags.to_vec(), "no signal");
    Ok(())
}
