//! Segmented reduction: one total for each of many ranges of the input.

#![allow(clippy::needless_range_loop, reason = "the prover follows a counted loop")]

use kernel_runtime::{Arg, ArgMut, Queue, prelude::*};

use crate::{
    Number, Operator, Result, Sum,
    error::expect_len,
    tile::{TEAM, TEAMS, THREADS, is_last_of_team, team_scan},
};

/// The loads that a thread has in flight when a team shares a segment. `DEEP` is the number for a block.
#[device]
const SHALLOW: usize = 8;
#[device]
const DEEP: usize = 20;

/// Sets `totals[i]` to the sum of `values[offsets[i]..offsets[i + 1]]`. Integers wrap, and a bad range is a panic of
/// the kernel.
///
/// `T` is `u32`, `i32`, `u64`, `i64`, `f32` or `f64`. [`segmented_reduce!`](crate::segmented_reduce!) takes any other.
///
/// # Errors
/// Fails unless `offsets` has one element more than `totals`.
pub fn segmented_sum<T: Number>(
    on: &impl Queue,
    values: &(impl Arg<T> + ?Sized),
    offsets: &(impl Arg<usize> + ?Sized),
    totals: &mut (impl ArgMut<T> + ?Sized),
) -> Result<()> {
    run_segmented(on, values, offsets, totals, |on, grid, values, offsets, totals, scope| {
        reduce_segments::<T, Sum>(values, offsets, totals, scope).launch(on, grid)
    })
}

/// `segmented_reduce!(T, Operator, on, values, offsets, totals)` is [`segmented_sum`] for any element and [`Operator`].
#[macro_export]
macro_rules! segmented_reduce {
    ($ty:ty, $operator:ty, $on:expr, $values:expr, $offsets:expr, $totals:expr $(,)?) => {
        $crate::__private::run_segmented::<$ty, _, _, _, _>(
            $on,
            $values,
            $offsets,
            $totals,
            |on, grid, values, offsets, totals, scope| {
                ::kernel_runtime::instantiate!($crate::__private::reduce_segments::<$ty, $operator>(
                    values, offsets, totals, scope
                ))
                .launch(on, grid)
            },
        )
    };
}

#[doc(hidden)]
pub fn run_segmented<T: Element, Q: Queue, V: Arg<T> + ?Sized, S: Arg<usize> + ?Sized, W: ArgMut<T> + ?Sized>(
    on: &Q,
    values: &V,
    offsets: &S,
    totals: &mut W,
    launch: impl FnOnce(&Q, Grid, &V, &S, &mut W, SegmentScope) -> Result<()>,
) -> Result<()> {
    let segments = totals.element_count();
    expect_len("offsets", offsets.element_count(), segments + 1)?;
    // Teams alone would not fill a large GPU with fewer segments, and would end far apart with longer ones.
    let are_many_and_short = segments >= 2048 && values.element_count() / segments < THREADS * SHALLOW;
    let (scope, blocks) = if are_many_and_short {
        (SegmentScope::Team, segments.div_ceil(TEAMS))
    } else {
        (SegmentScope::Block, segments)
    };
    launch(on, Grid::new(blocks, THREADS), values, offsets, totals, scope)
}

/// The threads that share a segment.
#[device]
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq)]
pub enum SegmentScope {
    Team,
    Block,
}

#[doc(hidden)]
#[kernel(block = THREADS, T = [u32, i32, u64, i64, f32, f64], O = [Sum])]
pub fn reduce_segments<T: Element, O: Operator<T>>(
    values: &[T],
    offsets: &[usize],
    totals: &mut [T],
    scope: SegmentScope,
) {
    let (of_teams, thread) = (shared::<[T; TEAMS]>(), thread_idx().x);
    let segment = if scope == SegmentScope::Team { global_idx().x / TEAM } else { block_idx().x };
    let own = if segment < totals.len() { &values[offsets[segment]..offsets[segment + 1]] } else { &values[..0] };
    let part = match scope {
        SegmentScope::Team => fold_part::<T, O, SHALLOW>(own, thread % TEAM, TEAM),
        SegmentScope::Block => fold_part::<T, O, DEEP>(own, thread, THREADS),
    };
    let total = team_scan::<T, O>(part);
    if scope == SegmentScope::Team {
        if is_last_of_team() && segment < totals.len() {
            totals[segment] = total;
        }
        return;
    }
    if is_last_of_team() {
        of_teams[thread / TEAM] = total;
    }
    sync_threads();
    if thread == 0 {
        totals[segment] = of_teams.iter().fold(O::IDENTITY, |total, &next| O::combine(total, next));
    }
}

/// Reduces the part of `values` that falls to `thread`, which is one of `threads`.
#[device]
fn fold_part<T: Element, O: Operator<T>, const DEPTH: usize>(values: &[T], thread: usize, threads: usize) -> T {
    let mut total = O::IDENTITY;
    if !O::COMMUTES {
        let each = values.len().div_ceil(threads);
        for index in thread * each..values.len().min((thread + 1) * each) {
            total = O::combine(total, values[index]);
        }
        return total;
    }
    #[unroll(1)]
    for first in (thread..values.len()).step_by(threads * DEPTH) {
        let rest = &values[first..];
        let items: [T; DEPTH] = std::array::from_fn(|i| rest.get(i * threads).copied().unwrap_or(O::IDENTITY));
        total = items.into_iter().fold(total, O::combine);
    }
    total
}
