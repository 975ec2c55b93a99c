//! Streams, events, graphs, pinned memory, fills and copies.

use std::{
    fmt::Debug,
    mem,
    panic::{self, AssertUnwindSafe},
    pin::pin,
    task::{Context, Waker},
    thread,
    time::Duration,
};

use kernel_runtime::{Result, prelude::*};
use rayon::prelude::*;

use crate::support::*;

/// Adds `from` to `to`. It panics if `from` is the shorter.
#[kernel]
fn add(from: &[u32], to: &mut [u32]) {
    let i = global_idx().x;
    if i < to.len() {
        to[i] += from[i];
    }
}

#[device]
fn churned(mut x: u32, rounds: u32) -> u32 {
    for _ in 0..rounds {
        x = (x ^ (x >> 7)).wrapping_mul(0x9e37_79b1);
    }
    x
}

#[kernel]
fn churn(rounds: u32, cell: &mut [u32]) {
    cell[0] = churned(cell[0], rounds);
}

/// Enough to keep a GPU busy for several milliseconds, while the host goes on.
const SLOW: u32 = 1_000_000;
const OUT_OF_BOUNDS: &str = "index out of bounds";

fn slowly(cell: &mut Buffer<u32>, on: &impl kernel_runtime::Queue) -> Result<()> {
    churn(SLOW, cell).launch(on, Grid::new(1, 1))
}

#[test]
fn work_on_one_buffer_is_ordered_between_streams() -> Result<()> {
    let dev = device();
    let (a, b, mut x, mut y) = (dev.stream()?, dev.stream()?, dev.upload(&[1])?, dev.zeros(1)?);
    slowly(&mut x, &a)?;
    add(&x, &mut y).launch(&b, 1)?;
    x.fill(5)?;
    add(&x, &mut y).launch(&dev, 1)?;
    assert_eq!(y.to_vec()?, [churned(1, SLOW).wrapping_add(5)]);
    Ok(())
}

#[test]
fn a_source_that_is_dropped_while_queued_stays_intact() -> Result<()> {
    let dev = device();
    let (a, b, source, mut copy) = (dev.stream()?, dev.stream()?, dev.upload(&[7u32; 999])?, dev.zeros(999)?);
    slowly(&mut dev.upload(&[1])?, &b)?;
    b.copy(&mut copy, &source)?;
    drop((source, b));
    let others = (0..8).map(|_| a.zeros::<u32>(999)).collect::<Result<Vec<_>>>()?;
    assert_eq!([others[7].to_vec()?, copy.to_vec()?], [[0; 999], [7; 999]]);
    Ok(())
}

#[test]
fn events_order_and_time_work() -> Result<()> {
    let dev = device();
    let (a, b, mut x) = (dev.stream()?, dev.stream()?, dev.upload(&[1])?);
    let start = a.event()?;
    slowly(&mut x, &a)?;
    let end = a.event()?;
    b.wait_for(&end)?;
    b.event()?.wait()?;
    assert!(end.has_passed()?);
    assert_eq!(start.since(&end)?, Duration::ZERO);
    let times = [end.since(&start)?, a.time(|on| slowly(&mut x, on))?, churn(SLOW, &mut x).time(&b, Grid::new(1, 1))?];
    assert!(times.iter().all(|time| (100..60_000_000).contains(&time.as_micros())), "{times:?}");
    Ok(())
}

#[test]
fn a_panic_goes_to_its_own_stream_once_and_survives_a_cancelled_wait() {
    alone(&[], || {
        let dev = device();
        let (a, b, mut x) = (dev.stream()?, dev.stream()?, dev.upload(&[1])?);
        slowly(&mut x, &a)?;
        let mut cancelled = Box::pin(a.finished());
        _ = cancelled.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        add(&x, &mut dev.zeros(2)?).launch(&a, 2)?;
        drop((cancelled, a.finished()));
        b.synchronize()?;
        assert_fails(pollster::block_on(async { a.finished().await }), OUT_OF_BOUNDS);
        a.synchronize()?;

        // The wait wakes the waker that it was last polled with.
        slowly(&mut x, &b)?;
        let (end, mut finished) = (b.event()?, pin!(dev.finished()));
        _ = finished.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        pollster::block_on(finished)?;
        assert!(end.has_passed()?);
        assert_eq!(x.to_vec()?, [churned(1, 2 * SLOW)]);
        Ok(())
    });
}

#[test]
fn a_graph_runs_only_when_replayed_and_keeps_its_buffers() -> Result<()> {
    let dev = device();
    let (a, b, mut step, mut sum) = (dev.stream()?, dev.stream()?, dev.upload(&[1])?, dev.zeros(1)?);
    let graph = a.record(|on| add(&step, &mut sum).launch(on, 1))?;
    let twice = b.record(|on| graph.launch(on).and_then(|()| graph.replay()))?;
    assert_eq!(sum.to_vec()?, [0]);
    graph.replay()?;
    slowly(&mut step, &dev)?;
    drop((step, graph, a));
    twice.replay()?;
    drop(twice);
    assert_eq!(sum.to_vec()?, [churned(1, SLOW).wrapping_mul(2).wrapping_add(1)]);
    b.record(|_| Ok(()))?.replay()
}

#[test]
fn memory_that_is_made_in_a_recording_starts_afresh_at_each_replay() -> Result<()> {
    let dev = device();
    let (mut out, mut triples) = (dev.zeros::<u32>(2)?, dev.zeros::<[u32; 3]>(9000)?);
    let graph = dev.stream()?.record(|on| {
        let (mut zeros, mut uploaded) = (dev.zeros(2)?, dev.upload(&[10, 20])?);
        add(&[1, 2], &mut uploaded).launch(on, 2)?;
        add(&uploaded, &mut zeros).launch(&dev, 2)?;
        triples.fill([1, 2, 3])?;
        out.copy_from(&zeros)
    })?;
    for _ in 0..3 {
        triples.fill([0; 3])?;
        graph.replay()?;
        assert_eq!((out.to_vec()?, triples.to_vec()?), (vec![11, 22], vec![[1, 2, 3]; 9000]));
    }
    Ok(())
}

#[test]
fn each_replay_reports_its_own_panic() {
    alone(&[], || {
        let dev = device();
        let (stream, mut sound, mut spoiled) = (dev.stream()?, dev.zeros(1)?, dev.zeros(2)?);
        let graph = stream.record(|on| {
            add(&[1], &mut sound).launch(on, 1)?;
            add(&sound, &mut spoiled).launch(on, 2)
        })?;
        for replays in 1..4 {
            graph.replay()?;
            assert_eq!(sound.to_vec()?, [replays]);
            assert_fails(spoiled.to_vec(), OUT_OF_BOUNDS);
            assert_fails(stream.synchronize(), OUT_OF_BOUNDS);
            stream.synchronize()?;
        }
        Ok(())
    });
}

#[test]
fn a_graph_prints_and_passes_grid_barriers_at_each_replay() {
    #[kernel]
    fn count(cell: &mut [u32]) {
        if block_idx().x == 2 {
            cell[0] += 1;
        }
        grid::sync();
        if block_idx().x == 0 {
            println!("{}", cell[0]);
        }
    }

    let run = || {
        let mut cell = device().zeros(1)?;
        let graph = device().stream()?.record(|on| count(&mut cell).launch(on, Grid::new(3, 1)))?;
        (0..3).try_for_each(|_| graph.replay())
    };
    let Some((out, _)) = output_of(run) else { return };
    assert_eq!(out, "1\n2\n3\n");
}

#[test]
fn what_would_wait_is_refused_in_a_recording() -> Result<()> {
    let dev = device();
    let (stream, mut x, pinned) = (dev.stream()?, dev.zeros::<u32>(1)?, dev.pinned::<u32>(1)?);
    let event = stream.event()?;
    stream.record(|on| {
        let results = [
            x.to_vec().map(drop),
            x.read_into(&mut [0]),
            add(&x, &mut [0]).launch(on, 1),
            pinned.read().map(drop),
            on.synchronize(),
            dev.synchronize(),
            pollster::block_on(on.finished()),
            on.event().map(drop),
            on.wait_for(&event),
        ];
        results.into_iter().for_each(|result| assert_fails(result, "while a graph is being recorded"));
        Ok(())
    })?;
    // A recording that fails or panics has ended, and none of it runs.
    assert!(stream.record(|on| add(&[1], &mut x).launch(on, 1).and(on.synchronize())).is_err());
    assert!(panic::catch_unwind(AssertUnwindSafe(|| stream.record(|_| panic!("on purpose")))).is_err());
    assert_eq!(x.to_vec()?, [0]);
    Ok(())
}

#[test]
fn pinned_memory_is_ordered_like_a_buffer() -> Result<()> {
    let dev = device();
    let (stream, mut x, mut pinned) = (dev.stream()?, dev.zeros(1)?, dev.pinned(1)?);
    pinned.write()?[0] = 1;
    stream.copy(&mut x, &pinned)?;
    slowly(&mut x, &stream)?;
    pinned.copy_from(&x)?;
    assert_eq!(*pinned.read()?, [churned(1, SLOW)]);
    stream.fill(&mut pinned, 4)?;
    add(&[2], &mut pinned).launch(&dev, 1)?;
    assert_eq!(*pinned.write()?, [6]);
    assert!(dev.pinned::<u8>(0)?.read()?.is_empty());
    Ok(())
}

#[test]
fn a_graph_is_refused_while_the_host_borrows_its_pinned_memory() -> Result<()> {
    let dev = device();
    let (mut from, mut to) = (dev.pinned(1)?, dev.pinned(1)?);
    let graph = dev.stream()?.record(|on| add(&from, &mut to).launch(on, 1))?;
    let refused = || assert_fails(graph.replay(), "while the host borrows its pinned memory");
    to.read().map(|_borrow| refused())?;
    from.write().map(|_borrow| refused())?;
    from.write()?[0] = 3;
    from.read().and_then(|_borrow| graph.replay())?;
    assert_eq!(*to.read()?, [3]);
    mem::forget(to.read()?);
    refused();
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Padded(u8, u32);

#[test]
fn fill_sets_exactly_its_elements_of_any_type() -> Result<()> {
    fn check<T: Element + PartialEq + Debug>(value: T) -> Result<()> {
        for range in [0..0, 0..4, 1..2, 3..10, 1..30_001] {
            let mut buffer = device().zeros::<T>(range.end + 2)?;
            let mut expected = buffer.to_vec()?;
            expected[range.clone()].fill(value);
            buffer.slice_mut(range.clone()).fill(value)?;
            assert!(buffer.to_vec()? == expected, "{value:?} in {range:?}");
        }
        Ok(())
    }

    check(true)?;
    check(0x81u8)?;
    check(-2i16)?;
    check(f16::ONE)?;
    check(1.5f32)?;
    check(0.1f64)?;
    check(u64::MAX)?;
    check(1u128 << 100)?;
    check([1u8, 2])?;
    check([1u8, 2, 3])?;
    check([1u8, 2, 1, 2, 1, 2])?;
    check([0u32; 0])?;
    check(Padded(1, 2))
}

#[test]
fn copies_go_between_the_host_the_device_and_the_cpu() -> Result<()> {
    let (dev, cpu) = (device(), Device::cpu());
    for len in [0, 5, 50_000] {
        let data = Vec::from_iter(1..=len as u32);
        let (mut first, mut second, mut there) = (dev.zeros(len)?, dev.zeros(len + 1)?, cpu.zeros(len)?);
        first.copy_from(&data)?;
        there.copy_from(&first)?;
        add(&data, &mut there).launch(&cpu, len)?;
        second.slice_mut(1..).copy_from(&there)?;
        first.copy_from(&second.slice(..len))?;
        assert!(first.to_vec()?.into_iter().eq((0..len as u32).map(|n| 2 * n)));
        assert_fails(first.copy_from(&second), "the lengths must be equal");
    }
    assert_fails(dev.stream()?.copy(&mut [0u8], &[1]), "only where a buffer or pinned memory takes part");
    Ok(())
}

#[test]
fn a_cast_keeps_the_bytes_and_makes_no_invalid_value() -> Result<()> {
    let dev = device();
    let mut bytes = dev.upload(&[1u8, 0, 0, 0, 2, 1, 0, 0])?;
    add(&[1, 1], &mut bytes.cast_mut::<u32>()?).launch(&dev, 2)?;
    assert_eq!(bytes.cast::<u16>()?.to_vec()?, [2, 0, 259, 0]);
    assert_fails(bytes.cast::<bool>(), "not all bytes are a `bool`");
    assert_fails(bytes.cast::<[u8; 3]>(), "no whole number");
    assert_fails(bytes.slice(1..5).cast::<u32>(), "does not start at a multiple of 4");
    assert_fails(dev.zeros::<Padded>(1)?.cast::<u8>(), "padding");
    assert_fails(dev.zeros::<bool>(1)?.cast_mut::<u8>(), "not all bytes are a `bool`");
    Ok(())
}

#[test]
fn any_thread_can_launch_read_and_drop() -> Result<()> {
    let dev = device();
    let ones = thread::spawn(|| device().upload(&[1; 2000])).join().unwrap()?;
    (0..32u32).into_par_iter().try_for_each(|n| {
        let mut sum = dev.upload(&[n; 2000])?;
        add(&ones, &mut sum).launch(&dev.stream()?, 2000)?;
        sum.to_vec().map(|sum| assert_eq!(sum, [n + 1; 2000]))
    })
}

#[test]
fn slices_and_fills_go_past_32_bits() -> Result<()> {
    let Some(dev) = gpu() else { return Ok(()) };
    let edge = 1 << 32;
    let mut out = dev.zeros::<u8>(edge + 3)?;
    out.slice_mut(..=edge).fill(9)?;
    out.slice_mut(edge + 2..).copy_from(&[5])?;
    assert_eq!([out.slice(..4).to_vec()?, out.slice(edge - 1..).to_vec()?], [[9; 4], [9, 9, 0, 5]]);
    Ok(())
}
