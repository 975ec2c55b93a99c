//! Streams and graphs. Each test waits for the later work first, which the fake driver then runs first if it may.

use kernel_runtime::{Device, Grid, Result};

use crate::{Vendor, assert_fails, copy, with_each_driver};

const PANIC: &str = "panicked at a.rs:1:2: got 91";

fn with_and_without_pools(test: fn(Device) -> Result<()>) {
    for mode in ["working", "no pools"] {
        with_each_driver(mode, |_| test(Device::best()?));
    }
}

#[test]
fn streams_wait_for_each_other_only_where_buffers_conflict() {
    with_and_without_pools(|dev| {
        let (a, b, c) = (dev.stream()?, dev.stream()?, dev.stream()?);
        let (mut x, mut y, mut z) = (a.zeros(1)?, b.zeros(1)?, c.zeros(1)?);
        a.fill(&mut x, 1)?;
        copy(&x, &mut y).launch(&b, 1)?;
        let first_read = b.event()?;
        copy(&x, &mut z).launch(&c, 1)?;
        assert_eq!(z.to_vec()?, [1], "a read follows a write");
        assert!(!first_read.has_passed()?, "a read does not follow a read");
        a.fill(&mut x, 2)?;
        assert_eq!([x.to_vec()?, y.to_vec()?], [[2], [1]], "a write follows a read");
        b.fill(&mut x, 3)?;
        c.fill(&mut x, 4)?;
        c.synchronize()?;
        b.synchronize()?;
        assert_eq!(x.to_vec()?, [4], "a write follows a write");
        Ok(())
    });
}

#[test]
fn memory_that_is_dropped_lasts_until_its_work_has_ended() {
    with_and_without_pools(|dev| {
        let (a, b, free) = (dev.stream()?, dev.stream()?, dev.memory()?.free);
        let (source, mut pinned) = (dev.upload(&[7])?, dev.pinned(1)?);
        let [mut x, mut y, mut z] = [(); 3].map(|()| a.zeros(1).unwrap());
        copy(&source, &mut x).launch(&a, 1)?;
        copy(&source, &mut y).launch(&b, 1)?;
        drop(source);
        b.synchronize()?;
        pinned.write()?[0] = 8;
        a.copy(&mut z, &pinned)?;
        drop((pinned, a));
        assert_eq!([x.to_vec()?, y.to_vec()?, z.to_vec()?], [[7], [7], [8]]);
        drop((x, y, z));
        dev.synchronize()?;
        assert_eq!(dev.memory()?.free, free);
        Ok(())
    });
}

#[test]
fn an_upload_does_not_take_the_memory_of_a_queued_launch() {
    with_and_without_pools(|dev| {
        let (stream, mut to) = (dev.stream()?, dev.zeros(1)?);
        copy(&dev.upload(&[1])?, &mut to).launch(&stream, 1)?;
        let next = dev.upload(&[2u8])?;
        assert_eq!([to.to_vec()?, next.to_vec()?], [[1], [2]]);
        Ok(())
    });
}

#[test]
fn an_event_from_before_a_drop_does_not_free_the_memory() {
    with_and_without_pools(|dev| {
        let (a, b, mut to) = (dev.stream()?, dev.stream()?, dev.zeros(1)?);
        let mut from = a.zeros(1)?;
        a.fill(&mut from, 1)?;
        let filled = a.event()?;
        copy(&from, &mut to).launch(&a, 1)?;
        drop(from);
        b.wait_for(&filled)?;
        let next = b.zeros::<u8>(1)?;
        assert_eq!([next.to_vec()?, to.to_vec()?], [[0], [1]]);
        Ok(())
    });
}

#[test]
fn each_replay_of_a_graph_has_its_own_panic() {
    with_and_without_pools(|dev| {
        let (a, b, source) = (dev.stream()?, dev.stream()?, dev.upload(&[7])?);
        let (mut sound, mut spoiled) = (dev.zeros(1)?, dev.zeros(1)?);
        let graph = a.record(|on| {
            copy(&source, &mut sound).launch(on, 1)?;
            copy(&sound, &mut dev.zeros(1)?).launch(on, 1)?;
            copy(&source, &mut spoiled).launch(on, Grid::new(13, 1))
        })?;
        // The most take more records than there are.
        for replays in [1, 3, 2000] {
            (0..replays).try_for_each(|n| graph.launch([&a, &b][n % 2]))?;
            assert_eq!(sound.to_vec()?, [7]);
            assert_fails(spoiled.to_vec(), PANIC);
            assert_fails(dev.synchronize(), PANIC);
            dev.synchronize()?;
        }
        Ok(())
    });
}

#[test]
fn a_replay_outlives_its_graph() {
    with_and_without_pools(|dev| {
        let (mut halves, mut words) = (dev.zeros::<u16>(3)?, dev.zeros::<u32>(3)?);
        dev.stream()?.record(|on| on.fill(&mut halves, 0x8001).and(on.fill(&mut words, 0x8000_0102)))?.replay()?;
        assert_eq!((halves.to_vec()?, words.to_vec()?), (vec![0x8001; 3], vec![0x8000_0102; 3]));
        Ok(())
    });
}

#[test]
fn work_is_judged_by_what_had_been_reported_when_it_was_queued() {
    with_each_driver("working", |_| {
        let dev = Device::best()?;
        let (a, b) = (dev.stream()?, dev.stream()?);
        let [source, mut spoiled, mut dependent] = [(); 3].map(|()| dev.zeros(1).unwrap());
        copy(&source, &mut spoiled).launch(&a, Grid::new(13, 1))?;
        copy(&spoiled, &mut dependent).launch(&b, Grid::new(13, 1))?;
        assert_fails(a.synchronize(), PANIC);
        // The second panic is a consequence of the first, though it ends after that was reported.
        dev.synchronize()?;
        assert_fails(dependent.to_vec(), PANIC);
        Ok(())
    });
}

#[test]
fn a_lost_context_is_one_error_from_then_on() {
    with_each_driver("working", |Vendor { prefix, open, .. }| {
        let (dev, other) = (open(0)?, open(1)?);
        let (stream, from, mut to, pinned) = (dev.stream()?, dev.zeros(1)?, dev.zeros(1)?, dev.pinned::<u8>(1)?);
        let graph = stream.record(|on| on.fill(&mut to, 1))?;
        copy(&from, &mut to).launch(&stream, Grid::new(14, 1))?;
        let results = [
            to.to_vec().map(drop),
            dev.synchronize(),
            stream.synchronize(),
            copy(&from, &mut to).launch(&dev, 1),
            to.fill(2),
            graph.replay(),
            from.to_vec().map(drop),
            pinned.read().map(drop),
            dev.zeros::<u8>(1).map(drop),
            dev.stream().map(drop),
            stream.event().map(drop),
        ];
        results.into_iter().for_each(|result| {
            assert_fails(result, &format!("Fake ({prefix}:0) has failed, and its buffers are lost"))
        });
        assert_eq!(other.upload(&[3u8])?.to_vec()?, [3]);
        Ok(())
    });
}

#[test]
fn a_copy_between_gpus_follows_the_work_of_both() {
    with_each_driver("working", |Vendor { prefix, open, .. }| {
        let (first, second) = (open(0)?, open(1)?);
        let (a, b) = (first.stream()?, second.stream()?);
        for len in [1, 100_000] {
            let (mut from, mut to, mut before) = (a.zeros(len)?, second.upload(&vec![1; len])?, b.zeros(len)?);
            a.fill(&mut from, 2)?;
            copy(&to, &mut before).launch(&b, 1)?;
            to.copy_from(&from)?;
            assert_eq!([to.to_vec()?, before.to_vec()?], [vec![2; len], vec![1; len]]);
        }
        assert_fails(a.wait_for(&b.event()?), &format!("this event belongs to Fake ({prefix}:1)"));
        Ok(())
    });
}
