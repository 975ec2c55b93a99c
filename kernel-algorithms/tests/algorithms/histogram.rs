//! Histograms, against counts made one sample at a time.

use std::ops::Range;

use kernel_algorithms::{ArgumentError, Result, Sample, histogram, histogram_bytes};
use kernel_runtime::{Device, trace};

use crate::support::{assert_proven, assert_same, for_each_len, refusal};

fn tally(bins: usize, chosen: impl Iterator<Item = usize>) -> Vec<u64> {
    let mut counts = vec![0; bins];
    chosen.for_each(|bin| counts[bin] += 1);
    counts
}

/// Checks one histogram. The first sample is left out, so that the rest are unaligned, and the counts start dirty.
fn check<T: Sample + PartialOrd>(
    dev: &Device,
    samples: &[T],
    range: Range<T>,
    bins: usize,
    bin: impl Fn(T) -> usize,
) -> Result<()> {
    let mut counts = dev.upload(&vec![9; bins])?;
    let (result, launches) = trace(|| histogram(dev, &dev.upload(samples)?.slice(1..), range.clone(), &mut counts));
    result?;
    assert_proven(&launches);
    let inside = samples[1..].iter().copied().filter(|sample| range.contains(sample));
    assert_same(&counts.to_vec()?, &tally(bins, inside.map(bin)));
    Ok(())
}

fn check_integers<T: Sample + PartialOrd + Into<i128>>(
    dev: &Device,
    samples: &[T],
    range: Range<T>,
    bins: usize,
) -> Result<()> {
    let (low, high): (i128, i128) = (range.start.into(), range.end.into());
    check(dev, samples, range, bins, |sample| ((sample.into() - low) * bins as i128 / (high - low)) as usize)
}

#[test]
fn bytes_are_counted() {
    for_each_len(1 << 15, |dev, len, rng| {
        let skipped = rng.usize(..16);
        let (bytes, mut counts) = (Vec::from_iter((0..skipped + len).map(|_| rng.u8(..))), [9; 256]);
        histogram_bytes(dev, &dev.upload(&bytes)?.slice(skipped..), &mut counts)?;
        assert_same(&counts, &tally(256, bytes[skipped..].iter().map(|&byte| byte.into())));
        Ok(())
    });
}

#[test]
fn integers_fall_in_their_exact_bins() {
    for_each_len(4096, |dev, len, rng| {
        let len = len.min(1 << 21);
        let words = Vec::from_iter((0..=len).map(|_| rng.i32(..) >> rng.u32(..32)));
        for (range, bins) in [(-50..49, 33), (i32::MIN..i32::MAX, 1), (-9000..70_000, 8192), (-3..1000, 8193)] {
            check_integers(dev, &words, range, bins)?;
        }
        check_integers(dev, &Vec::from_iter(words.iter().map(|&it| it as i8)), -100..127, 300)?;
        check_integers(dev, &Vec::from_iter(words.iter().map(|&it| it as u16)), 3..60_000, 257)?;
        // Each is within 2 of a bin's edge.
        let edges = (0..=len).map(|_| (u64::MAX / 7 * rng.u64(..=7)).wrapping_add_signed(rng.i64(-2..=2)));
        check_integers(dev, &Vec::from_iter(edges), 0..u64::MAX, 7)
    });
}

#[test]
fn floats_outside_the_range_are_left_out() {
    for_each_len(4096, |dev, len, rng| {
        let special = [f32::NAN, f32::INFINITY, -1.0, 2.0, 2f32.next_down()];
        let samples = (0..=len).map(|_| special.get(rng.usize(..40)).copied().unwrap_or(rng.f32() * 4.0 - 1.5));
        let samples = Vec::from_iter(samples);
        check(dev, &samples, -1.0..2.0, 100, |x| (((x + 1.0) * (100.0 / 3.0)) as usize).min(99))?;
        let doubles = Vec::from_iter(samples.into_iter().map(f64::from));
        check(dev, &doubles, 0.0..2.0, 1024, |x| (x * 512.0) as usize)
    });
}

#[test]
fn bad_arguments_leave_the_counts_alone() {
    let (dev, mut counts) = (Device::cpu(), [9; 2]);
    for range in [1.0..1.0, 0.0..f32::NAN, f32::MIN..f32::MAX] {
        assert!(matches!(refusal(histogram(&dev, &[1.0], range, &mut counts)), ArgumentError::Range));
    }
    assert!(matches!(refusal(histogram(&dev, &[1], 4..4, &mut counts)), ArgumentError::Range));
    assert!(matches!(refusal(histogram_bytes(&dev, &[1], &mut counts)), ArgumentError::Length { expected: 256, .. }));
    assert_eq!(counts, [9; 2]);
}

#[test]
#[ignore = "it needs a GPU with 5 GB"]
fn more_than_four_billion_bytes_are_counted() -> Result<()> {
    let (dev, len, mut counts) = (Device::cuda(0)?, (1 << 32) + 12_345, [0; 256]);
    let mut bytes = dev.zeros(len)?;
    bytes.slice_mut(len - 100..).fill(1)?;
    histogram_bytes(&dev, &bytes, &mut counts)?;
    assert_eq!(counts[..3], [len as u64 - 100, 100, 0]);
    Ok(())
}
