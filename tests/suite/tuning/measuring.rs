//! Launches that the runtime times, in each variant and block that it tries. None may show in a result.

use std::collections::HashSet;

use kernel_runtime::{Call, Launch, Queue, Reason, Result, prelude::*, trace};

use super::{floats, scaled};
use crate::support::*;

/// More launches than a search takes.
const LAUNCHES: usize = 60;

#[kernel(math = "strict")]
fn smooth(a: &[f32], out: &mut [f32], width: usize, taps: usize, count: &[Atomic<u32>]) {
    let Dim3 { x, y, .. } = global_idx();
    // The last thread is past the data, and must be the same one in any block.
    if x == global_dim().x - 1 && y == global_dim().y - 1 {
        count[0].fetch_add(x as u32 * 10_000 + y as u32, Relaxed);
    }
    if x < width && y * width + x < out.len() {
        out[y * width + x] += a[y * width + x..][..taps].iter().sum::<f32>();
    }
}

#[kernel]
fn warp_sums(a: &[u32], rounds: u32, out: &mut [u32]) {
    let i = global_idx().x;
    let sum = (0..rounds).fold(a[i], |sum, _| warp::sum(sum & 0xffff) ^ warp::lane() as u32);
    out[i] = sum;
}

#[kernel]
fn chase(next: &[u32], steps: u32, out: &mut [u32]) {
    let i = global_idx().x;
    out[i] = (0..steps).fold(i as u32, |at, _| next[at as usize]);
}

fn traced(call: Call<'_>, on: &impl Queue, size: [usize; 2]) -> Result<Launch> {
    let (launched, mut launches) = trace(|| call.launch(on, size));
    launched.map(|()| launches.remove(0))
}

/// Checks that a GPU tried several blocks, and then kept one choice.
#[track_caller]
fn assert_searched(launches: &[Launch]) {
    let is_measuring = ["KERNEL_TUNE", "KERNEL_TEST_VARIANT"].iter().all(|it| std::env::var_os(it).is_none());
    if device().is_gpu() && is_measuring {
        assert!(launches.iter().map(Launch::block).collect::<HashSet<_>>().len() > 2);
        assert!(launches[50..].iter().all(|launch| launch.reason() == Reason::Measured));
    } else {
        assert!(launches.iter().all(|it| it.block() == launches[0].block() && it.timings().is_empty()));
    }
}

#[test]
fn every_trial_runs_the_same_threads_with_the_same_bits() -> Result<()> {
    let (dev, [width, height], taps) = (device(), scaled([2040, 1021], [37, 9]), 24);
    let a = floats(width * height + taps, 1);
    let expected = Vec::from_iter(a.windows(taps).take(width * height).map(|it| it.iter().sum::<f32>()));
    let (a, mut launches) = (dev.upload(&a)?, Vec::new());
    for _ in 0..LAUNCHES {
        let (mut out, mut count) = (dev.zeros::<f32>(width * height)?, dev.zeros::<u32>(1)?);
        launches.push(traced(smooth(&a, &mut out, width, taps, &mut count), &dev, [width, height])?);
        assert!(out.to_vec()? == expected, "{:?}", launches.last());
        let [x, y] = [width.next_multiple_of(32) - 1, height.next_multiple_of(8) - 1];
        assert_eq!(count.to_vec()?, [(x * 10_000 + y) as u32]);
    }
    assert_searched(&launches);
    Ok(())
}

#[test]
fn warps_keep_their_threads_in_every_block() -> Result<()> {
    let (dev, len, rounds) = (device(), scaled(1 << 20, 256), scaled(40, 2));
    let a = dev.upload(&Vec::from_iter(super::noise(len, 2)))?;
    let (mut expected, mut launches) = (dev.zeros::<u32>(len)?, Vec::new());
    warp_sums(&a, rounds, &mut expected).launch(&dev, Grid::new(len / 256, 256))?;
    let expected = expected.to_vec()?;
    for _ in 0..LAUNCHES {
        let mut out = dev.zeros::<u32>(len)?;
        launches.push(traced(warp_sums(&a, rounds, &mut out), &dev, [len, 1])?);
        assert!(out.to_vec()? == expected, "{:?}", launches.last());
    }
    assert_searched(&launches);
    Ok(())
}

#[test]
fn a_panic_names_the_same_thread_in_every_trial() -> Result<()> {
    let (dev, len, steps) = (device(), scaled(1 << 20, 1024), scaled(40, 2));
    let mut next = Vec::from_iter(0..len as u32);
    next[3 * 256 + 77] = u32::MAX;
    let (next, stream, mut launches) = (dev.upload(&next)?, dev.stream()?, Vec::new());
    for _ in 0..LAUNCHES {
        let mut out = dev.zeros::<u32>(len)?;
        launches.push(traced(chase(&next, steps, &mut out), &stream, [len, 1])?);
        let message = stream.synchronize().unwrap_err().to_string();
        assert!(message.contains("(block (3, 0, 0), thread (77, 0, 0))"), "{message}");
    }
    assert_searched(&launches);
    Ok(())
}
