//! Counts of samples in bins. Each block counts in shared memory, and adds to the result once.

mod bins;

use std::ops::Range;

use kernel_runtime::{Arg, ArgMut, Queue, Slice, SliceMut, prelude::*};

pub use self::bins::Sample;
use self::bins::rules::{Bytes, Integers, Reals, Rule};
use crate::{Result, error::expect_len, staging::with_input_and_output};

#[device]
const THREADS: usize = 1024;

/// A block's counters. Few bins get a copy for each lane, so that no two lanes meet in a bank.
#[device]
const COUNTERS: usize = 8192;

/// The loads that a thread has in flight.
#[device]
const BATCH: usize = 2;

/// The samples that one vectorised load fetches.
#[device]
#[derive(Clone, Copy, Element)]
#[repr(C, align(16))]
struct Group<T, const N: usize>([T; N]);

/// Divides `range` into as many equal bins as `counts` has, and sets each count. Samples outside it, and NaN, are left out.
///
/// An integer's bin is exact. A float's is `(sample - start) * (bins / (end - start))` in its own type, rounded down.
///
/// # Errors
/// Fails if the range is empty, a float's `bins / (end - start)` is zero or not finite, or `counts` has no element or
/// 2^32 or more.
pub fn histogram<T: Sample>(
    on: &impl Queue,
    samples: &(impl Arg<T> + ?Sized),
    range: Range<T>,
    counts: &mut (impl ArgMut<u64> + ?Sized),
) -> Result<()> {
    let bins = counts.element_count();
    expect_len("counts", bins, bins.clamp(1, u32::MAX as usize))?;
    with_input_and_output(on, samples, counts, |samples, counts| T::count(on, samples, range, counts))
}

/// Sets each of 256 `counts` to how often that byte occurs.
///
/// # Errors
/// Fails if `counts` has another length.
pub fn histogram_bytes(
    on: &impl Queue,
    bytes: &(impl Arg<u8> + ?Sized),
    counts: &mut (impl ArgMut<u64> + ?Sized),
) -> Result<()> {
    expect_len("counts", counts.element_count(), 256)?;
    with_input_and_output(on, bytes, counts, |bytes, counts| launch::<_, _, 16>(on, bytes, Bytes {}, counts))
}

fn launch<T: Element, R: Rule<T>, const N: usize>(
    on: &impl Queue,
    samples: Slice<'_, T>,
    rule: R,
    mut counts: SliceMut<'_, u64>,
) -> Result<()> {
    let len = samples.len();
    let aligned_after = |skipped: usize| {
        let groups = samples.slice(skipped..len - (len - skipped) % N).cast::<Group<T, N>>().ok()?;
        Some((skipped, groups))
    };
    let none;
    let (skipped, groups) = match (0..N.min(len + 1)).find_map(aligned_after) {
        Some(found) => found,
        // There are too few to reach an aligned address.
        None => {
            none = on.zeros(0)?;
            (len, none.slice(..))
        }
    };
    let (head, tail) = (samples.slice(..skipped), samples.slice(skipped + groups.len() * N..));
    on.fill(&mut counts, 0)?;
    let call = count::<T, R, N>(rule, &head, &groups, &tail, &mut counts);
    let resident = call.kernel().occupancy(on.device(), THREADS, 0)?.resident_blocks;
    let blocks = groups.len().div_ceil(THREADS * BATCH).min(resident).max(len.div_ceil(1 << 31));
    call.launch(on, Grid::new(blocks, THREADS))
}

/// The histogram kernel. `head` and `tail` are the unaligned samples around `groups`. A block must get fewer than 2^32
/// samples.
#[kernel(block = THREADS, min_blocks = 2, (T, R, N) = [
    (u8, Bytes, 16), (u8, Integers, 16), (u16, Integers, 8), (u32, Integers, 4), (u64, Integers, 2),
    (f32, Reals<f32>, 4), (f64, Reals<f64>, 2),
])]
fn count<T: Element, R, const N: usize>(rule: R, head: &[T], groups: &[Group<T, N>], tail: &[T], counts: &[Atomic<u64>])
where
    R: Rule<T>,
{
    let (counters, t, bins) = (shared::<[u32; COUNTERS]>(), thread_idx().x, rule.bins() as usize);
    let add_to_result = |bin: usize, count: u32| {
        if let Some(total) = counts.get(bin) {
            total.fetch_add(u64::from(count), Relaxed);
        }
    };
    let count_directly = |sample: T| rule.bin(sample).into_iter().for_each(|bin| add_to_result(bin as usize, 1));
    let first = global_idx().x;
    head.get(first).into_iter().for_each(|&sample| count_directly(sample));
    tail.get(first).into_iter().for_each(|&sample| count_directly(sample));
    if bins > COUNTERS {
        #[unroll(1)]
        for i in (first..groups.len()).step_by(global_dim().x) {
            groups[i].0.into_iter().for_each(count_directly);
        }
        return;
    }

    let copy_bits = ((rule.bins().max(2) - 1).leading_zeros() - (COUNTERS as u32 - 1).leading_zeros()).min(5);
    let (copies, counter) = (1 << copy_bits, |bin: u32, copy: usize| {
        ((bin << copy_bits) + (copy as u32 & ((1 << copy_bits) - 1))) as usize % COUNTERS
    });
    (0..COUNTERS / THREADS).for_each(|row| counters[row * THREADS + t] = 0);
    sync_threads();
    #[unroll(1)]
    for i in (first..groups.len()).step_by(global_dim().x * BATCH) {
        let batch: [_; BATCH] = std::array::from_fn(|j| groups[(i + j * global_dim().x).min(groups.len() - 1)]);
        #[unroll]
        for (j, group) in batch.into_iter().enumerate() {
            let weight = u32::from(i + j * global_dim().x < groups.len());
            #[unroll]
            for sample in group.0 {
                if let Some(bin) = rule.bin(sample) {
                    Atomic::from_mut(&mut counters[counter(bin, t)]).fetch_add(weight, Relaxed);
                }
            }
        }
    }
    sync_threads();
    #[unroll(1)]
    for bin in (t..bins).step_by(THREADS) {
        // Each lane starts at another copy, and so in another bank.
        let count = (0..copies).map(|copy| counters[counter(bin as u32, t + copy)]).sum();
        if count > 0 {
            add_to_result(bin, count);
        }
    }
}
