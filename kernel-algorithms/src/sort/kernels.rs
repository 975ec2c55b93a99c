//! Adinets and Merrill's onesweep: one kernel counts every digit, and then each pass reads and writes the keys once.

use kernel_runtime::prelude::*;

use super::tile::parts::{self, DIGITS, Flips, Pass, THREADS, Tile};
use crate::{primitive::word::Word, ticket::block_number};

#[device]
pub(super) const COUNTING_THREADS: usize = 512;

#[device]
pub(super) const COUNTED_EACH: usize = 8;

/// Counts the digits of every pass, and adds them to `totals[pass * DIGITS + digit]`. A block must get fewer than 2^32
/// keys.
#[kernel(block = COUNTING_THREADS, K = [u8, u16, u32, u64])]
pub(super) fn count_digits<K: Word + Element>(keys: &[K], flips: Flips, totals: &[Atomic<u64>]) {
    let (counts, t) = (shared::<[[u32; DIGITS]; 8]>(), thread_idx().x);
    if t < DIGITS {
        (0..K::BYTES).for_each(|pass| counts[pass][t] = 0);
    }
    sync_threads();
    let mut count = |key: K| {
        for pass in 0..K::BYTES {
            Atomic::from_mut(&mut counts[pass][parts::digit(flips.encode(key), pass as u32)]).fetch_add(1, Relaxed);
        }
    };
    let size = COUNTING_THREADS * COUNTED_EACH;
    let mut start = block_idx().x * size;
    while start + size <= keys.len() {
        let batch: [K; COUNTED_EACH] = std::array::from_fn(|i| keys[start + i * COUNTING_THREADS + t]);
        batch.into_iter().for_each(&mut count);
        start += grid_dim().x * size;
    }
    #[unroll(1)]
    for i in (start + t..keys.len()).step_by(COUNTING_THREADS) {
        count(keys[i]);
    }
    sync_threads();
    if t < DIGITS {
        for pass in 0..K::BYTES {
            totals[pass * DIGITS + t].fetch_add(u64::from(counts[pass][t]), Relaxed);
        }
    }
}

#[kernel(block = THREADS, min_blocks = 3, K = [u8, u16, u32, u64])]
pub(super) fn sweep_keys<K: Word + Element>(pass: Pass, keys: &[K], state: &[Atomic<u64>], sorted: &mut [K]) {
    let (tile, block) = (shared::<Tile>(), block_number(state, pass.number + 1));
    tile.arrange(block, pass, keys, state);
    tile.store_keys(pass, sorted);
}

/// Runs one pass over keys and values. Each value is `WIDTH` words, which go through shared memory one after another.
#[kernel(block = THREADS, min_blocks = 2, K = [u8, u16, u32, u64], WIDTH = [1, 2])]
pub(super) fn sweep_pairs<K: Word + Element, const WIDTH: u32>(
    pass: Pass,
    keys: &[K],
    values: &[u32],
    state: &[Atomic<u64>],
    sorted: &mut [K],
    moved: &mut [u32],
) {
    let (tile, block) = (shared::<Tile>(), block_number(state, pass.number + 1));
    let ranks = tile.arrange(block, pass, keys, state);
    let digits = tile.store_keys(pass, sorted);
    #[unroll]
    for word in 0..WIDTH {
        let words = parts::load_values::<K>(block, values, (word, WIDTH));
        sync_threads();
        parts::for_items::<K, ()>((), |i| tile.put(ranks[i], words[i]));
        sync_threads();
        tile.store::<K, u32>(parts::for_items::<K, u32>(0, |i| tile.take(i)), digits, (word, WIDTH), moved);
    }
}

/// Fills `positions` with 0, 1, 2 and so on, each in `width` words.
#[kernel]
pub(super) fn fill_positions(width: usize, positions: &mut [u32]) {
    let i = global_idx().x;
    if i < positions.len() {
        positions[i] = ((i / width) >> (i % width * 32)) as u32;
    }
}

/// Takes the values at the `positions` that [`fill_positions`] wrote.
#[doc(hidden)]
#[kernel(V = [u8, u16, u32, u64])]
pub fn gather<V: Element>(values: &[V], positions: &[u32], moved: &mut [V]) {
    let i = global_idx().x;
    if i < moved.len() {
        let is_wide = positions.len() > moved.len();
        let position = if is_wide {
            positions[2 * i] as usize | (positions[2 * i + 1] as usize) << 32
        } else {
            positions[i] as usize
        };
        moved[i] = values[position];
    }
}

/// A second launch of one pass finds the first ticket gone, and leaves the first tile alone.
#[test]
fn a_pass_goes_by_ticket() -> kernel_runtime::Result<()> {
    let (dev, grid, len) = (Device::cpu(), Grid::new(2, THREADS), THREADS * parts::items::<u16>() + 100);
    let pass = Pass { number: 0, on_load: None, on_store: None };
    for has_values in [false, true] {
        let mut state = vec![0u64; (parts::WINDOW + 2) * DIGITS + 1];
        // The total of digit 0, as `count_digits` would leave it.
        state[0] = len as u64;
        let (mut sorted, mut moved) = (vec![0; len], vec![0; len]);
        // Both have the same lowest digit.
        for key in [0x100u16, 0x200] {
            let (keys, values) = (vec![key; len], vec![u32::from(key); len]);
            match has_values {
                false => sweep_keys::<u16>(pass, &keys, &mut state, &mut sorted).launch(&dev, grid)?,
                true => sweep_pairs::<u16, 1>(pass, &keys, &values, &mut state, &mut sorted, &mut moved)
                    .launch(&dev, grid)?,
            }
        }
        assert_eq!([sorted[0], sorted[len - 1]], [0x100, 0x200], "with values: {has_values}");
        assert!(!has_values || [moved[0], moved[len - 1]] == [0x100, 0x200]);
    }
    Ok(())
}
