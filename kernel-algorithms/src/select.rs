//! Stream compaction: copies the elements that pass a test, and optionally the others too, in order and in one pass.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, which keeps their arrays in registers")]
#![allow(clippy::multiple_bound_locations, reason = "`#[kernel]` adds a bound for a parameter's type")]

use kernel_runtime::{Arg, ArgMut, Queue, SliceMut, prelude::*};

use self::predicate::Flagged;
pub use self::predicate::Predicate;
use crate::{
    Primitive, Result, Sum,
    error::expect_len,
    look_back::{cells_for, look_back},
    look_back_state::with_state,
    staging::{with_input_and_output, with_output},
    ticket::block_number,
    tile::{
        MAX_ROWS, MAX_WIDTH, TEAM, THREADS, for_each_place, from_last_of_team, rows, share, team_scan, tile_len, width,
    },
};

#[device]
mod predicate {
    /// Decides which values to keep. Its fields reach the kernel by value.
    pub trait Predicate<T>: Copy {
        /// Whether an array of flags decides, in place of [`test`](Self::test).
        #[doc(hidden)]
        const IS_FLAGGED: bool = false;

        /// Returns whether to keep `value`.
        fn test(&self, value: T) -> bool;
    }

    #[derive(Clone, Copy)]
    pub(super) struct Flagged;

    impl<T> Predicate<T> for Flagged {
        const IS_FLAGGED: bool = true;

        fn test(&self, _value: T) -> bool {
            false
        }
    }
}

/// Copies each value whose flag is true to the front of `kept`, in order, and sets `count[0]` to how many there are.
/// The rest of `kept` stays as it was.
///
/// For elements of your own type, use [`select_if!`](crate::select_if!).
///
/// # Errors
/// Fails unless `flags` and `kept` are as long as `values`, and `count` has one element.
pub fn select<T: Primitive>(
    on: &impl Queue,
    values: &(impl Arg<T> + ?Sized),
    flags: &(impl Arg<bool> + ?Sized),
    kept: &mut (impl ArgMut<T> + ?Sized),
    count: &mut (impl ArgMut<usize> + ?Sized),
) -> Result<()> {
    by_flags(on, values, flags, kept, on.zeros(0)?.slice_mut(..), count)
}

/// Does what [`select`] does, and copies the other values to the front of `rejected`, in order.
///
/// # Errors
/// Fails where [`select`] does, and unless `rejected` is as long as `values`.
pub fn partition<T: Primitive>(
    on: &impl Queue,
    values: &(impl Arg<T> + ?Sized),
    flags: &(impl Arg<bool> + ?Sized),
    kept: &mut (impl ArgMut<T> + ?Sized),
    rejected: &mut (impl ArgMut<T> + ?Sized),
    count: &mut (impl ArgMut<usize> + ?Sized),
) -> Result<()> {
    check_rejected(values, rejected)?;
    with_output(on, rejected, |rejected| by_flags(on, values, flags, kept, rejected, count))
}

fn by_flags<T: Primitive>(
    on: &impl Queue,
    values: &(impl Arg<T> + ?Sized),
    flags: &(impl Arg<bool> + ?Sized),
    kept: &mut (impl ArgMut<T> + ?Sized),
    rejected: SliceMut<'_, T>,
    count: &mut (impl ArgMut<usize> + ?Sized),
) -> Result<()> {
    expect_len("flags", flags.element_count(), values.element_count())?;
    with_input_and_output(on, values, kept, |values, kept| {
        let (values, kept, rejected) = (&values.cast::<T::Bits>()?, &mut kept.cast()?, &mut rejected.cast()?);
        run_select(on, values, kept, count, |on, grid, values, kept, count, stage, state, epoch| {
            select_tiles::<T::Bits, Flagged>(values, flags, Flagged, kept, rejected, count, stage, state, epoch)
                .launch(on, grid)
        })
    })
}

/// `select_if!(T, P, on, values, predicate, kept, count)` is [`select`] for any element, where a `P` that is a
/// [`Predicate`] takes the flags' place.
#[macro_export]
macro_rules! select_if {
    ($ty:ty, $p:ty, $on:expr, $values:expr, $predicate:expr, $kept:expr, $count:expr $(,)?) => {
        match $on {
            on => match ::kernel_runtime::Queue::zeros::<$ty>(on, 0) {
                Ok(mut nowhere) => $crate::__select!($ty, $p, on, $values, $predicate, $kept, &mut nowhere, $count),
                Err(error) => Err(error),
            },
        }
    };
}

/// `partition_if!(T, P, on, values, predicate, kept, rejected, count)` is [`partition`] for any element, where a `P`
/// that is a [`Predicate`] takes the flags' place.
#[macro_export]
macro_rules! partition_if {
    ($ty:ty, $p:ty, $on:expr, $values:expr, $predicate:expr, $kept:expr, $rejected:expr, $count:expr $(,)?) => {
        match ($values, &mut *$rejected) {
            (values, rejected) => match $crate::__private::check_rejected::<$ty>(values, rejected) {
                Ok(()) => $crate::__select!($ty, $p, $on, values, $predicate, $kept, rejected, $count),
                refused => refused,
            },
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    ($ty:ty, $p:ty, $on:expr, $values:expr, $predicate:expr, $kept:expr, $rejected:expr, $count:expr) => {{
        let predicate: $p = $predicate;
        $crate::__private::run_select::<$ty, _, _, _, _>(
            $on,
            $values,
            $kept,
            $count,
            |on, grid, values, kept, count, stage, state, epoch| {
                let flags = &::kernel_runtime::Queue::zeros::<bool>(on, 0)?;
                ::kernel_runtime::instantiate!($crate::__private::select_tiles::<$ty, $p>(
                    values, flags, predicate, kept, $rejected, count, stage, state, epoch
                ))
                .launch(on, grid)
            },
        )
    }};
}

#[doc(hidden)]
pub fn check_rejected<T: Element>(values: &(impl Arg<T> + ?Sized), rejected: &(impl Arg<T> + ?Sized)) -> Result<()> {
    expect_len("rejected", rejected.element_count(), values.element_count())
}

#[doc(hidden)]
pub fn run_select<T: Element, Q: Queue, V: Arg<T> + ?Sized, K: ArgMut<T> + ?Sized, C: ArgMut<usize> + ?Sized>(
    on: &Q,
    values: &V,
    kept: &mut K,
    count: &mut C,
    launch: impl FnOnce(&Q, Grid, &V, &mut K, &mut C, usize, &mut Buffer<u64>, u32) -> Result<()>,
) -> Result<()> {
    expect_len("kept", kept.element_count(), values.element_count())?;
    expect_len("count", count.element_count(), 1)?;
    // With no values, a block must still write the count.
    let tiles = values.element_count().div_ceil(tile_len::<T>(rows::<T>())).max(1);
    with_state::<usize>(on, cells_for(tiles), |state, epoch| {
        launch(on, Grid::new(tiles, THREADS), values, kept, count, tile_len::<T>(rows::<T>()), state, epoch)
    })
}

/// Selects the values of one tile, and partitions them unless `rejected` is empty.
///
/// Each team first orders its values in its own part of `stage`, so that its stores are coalesced.
#[doc(hidden)]
#[allow(clippy::too_many_arguments, reason = "a struct cannot hold a kernel's slices")]
#[kernel(block = THREADS, min_blocks = 4, T = [u8, u16, u32, u64], P = [Flagged])]
pub fn select_tiles<T: Element, P: Predicate<T>>(
    values: &[T],
    flags: &[bool],
    predicate: P,
    kept: &mut [T],
    rejected: &mut [T],
    count: &mut [usize],
    #[shared] stage: &mut [T],
    state: &[Atomic<u64>],
    epoch: u32,
) {
    let (tile, team, lane) = (block_number(state, epoch), thread_idx().x / TEAM, thread_idx().x % TEAM);
    let (stage, is_partition) = (&mut stage[team * share_of::<T>()..][..share_of::<T>()], !rejected.is_empty());
    // One condition then proves every access to the flags.
    let flags = if P::IS_FLAGGED { &flags[..values.len()] } else { flags };
    let (mut items, mut keeps) = ([[kernel_runtime::words::join::<T, 1>([0]); MAX_WIDTH]; MAX_ROWS], 0u32);
    for_each_place::<T>(tile, rows::<T>(), values.len(), |row, column, index| {
        items[row][column] = values[index];
        let keep = if P::IS_FLAGGED { flags[index] } else { predicate.test(items[row][column]) };
        keeps |= u32::from(keep) << (row * MAX_WIDTH + column);
    });

    // A team keeps at most 128 of a row, so one scan counts all rows, with a byte for each.
    let mut own = 0u64;
    #[unroll]
    for row in 0..rows::<T>() {
        own |= u64::from((keeps >> (row * MAX_WIDTH) & 0xf).count_ones()) << (8 * row);
    }
    let scanned = team_scan::<u64, Sum>(own);
    let (earlier, whole, mut total) = (scanned - own, from_last_of_team(scanned), 0);
    #[unroll]
    for row in 0..rows::<T>() {
        let mut rank = total + u32::from((earlier >> (8 * row)) as u8);
        #[unroll]
        for column in 0..width::<T>() {
            let keep = keeps >> (row * MAX_WIDTH + column) & 1 == 1;
            // The others fill the stage from its end, so those past the input's end come last.
            let (place, last) = (((row * TEAM + lane) * width::<T>() + column) as u32, share_of::<T>() as u32 - 1);
            let slot = if keep { rank } else { last - (place - rank) };
            if keep | is_partition {
                stage[slot as usize % share_of::<T>()] = items[row][column];
            }
            rank += u32::from(keep);
        }
        total += u32::from((whole >> (8 * row)) as u8);
    }

    let total = total as usize;
    let before = look_back::<usize, Sum>(state, epoch, tile, total);
    copy_out::<T>(kept, before, total, |i| stage[i]);
    if is_partition {
        let start = tile * tile_len::<T>(rows::<T>()) + team * share_of::<T>();
        let others = values.len().saturating_sub(start).min(share_of::<T>()) - total;
        copy_out::<T>(rejected, start - before, others, |i| stage[share_of::<T>() - 1 - i]);
    }
    if tile * THREADS + thread_idx().x + 1 == global_dim().x {
        count[0] = before + total;
    }
}

/// Has the calling team copy `len` staged elements to `out`, from `start` on.
#[device]
fn copy_out<T: Element>(out: &mut [T], start: usize, len: usize, staged: impl Fn(usize) -> T) {
    if let Some(rest) = out.get_mut(start..) {
        let len = len.min(rest.len()).min(share_of::<T>());
        #[unroll]
        for step in 0..share_of::<T>() / TEAM {
            let i = step * TEAM + thread_idx().x % TEAM;
            if i < len {
                rest[i] = staged(i);
            }
        }
    }
}

#[device]
const fn share_of<T>() -> usize {
    share::<T>(rows::<T>())
}
