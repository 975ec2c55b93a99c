//! Running totals, in one pass over the input.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, which keeps their arrays in registers")]

use kernel_runtime::{Arg, ArgMut, Queue, prelude::*};

use crate::{
    Number, Operator, Result, Sum,
    error::expect_len,
    look_back::{cells_for, look_back},
    look_back_state::with_state,
    ticket::block_number,
    tile::{MAX_WIDTH, TEAM, THREADS, for_each_place, from_last_of_team, team_scan, tile_len, width},
};

#[device]
const MAX_ROWS: usize = 20;

/// Returns how many rows a thread holds: enough to fill 80 registers, since only the data that a block holds can hide
/// its wait for earlier blocks.
#[device]
const fn rows<T>() -> usize {
    match size_of::<T>() {
        0..=16 => MAX_ROWS,
        17..=32 => 8,
        33..=64 => 4,
        _ => 1,
    }
}

/// Sets `out[i]` to the sum of `values[..=i]`. Integers wrap.
///
/// `T` is `u32`, `i32`, `u64`, `i64`, `f32` or `f64`. [`inclusive_scan!`](crate::inclusive_scan!) takes any other.
///
/// # Errors
/// Fails if the lengths differ.
pub fn inclusive_sum<T: Number>(
    on: &impl Queue,
    values: &(impl Arg<T> + ?Sized),
    out: &mut (impl ArgMut<T> + ?Sized),
) -> Result<()> {
    run_scan(on, values, out, |on, grid, values, out, state, epoch| {
        scan_tiles::<T, Sum>(values, out, Scan::Inclusive, state, epoch).launch(on, grid)
    })
}

/// Sets `out[i]` to the sum of `values[..i]`, for the same types as [`inclusive_sum`].
///
/// # Errors
/// Fails if the lengths differ.
pub fn exclusive_sum<T: Number>(
    on: &impl Queue,
    values: &(impl Arg<T> + ?Sized),
    out: &mut (impl ArgMut<T> + ?Sized),
) -> Result<()> {
    run_scan(on, values, out, |on, grid, values, out, state, epoch| {
        scan_tiles::<T, Sum>(values, out, Scan::Exclusive, state, epoch).launch(on, grid)
    })
}

/// `inclusive_scan!(T, Operator, on, values, out)` is [`inclusive_sum`] for any element and [`Operator`].
#[macro_export]
macro_rules! inclusive_scan {
    ($($arguments:tt)*) => { $crate::__scan!(Inclusive, $($arguments)*) };
}

/// `exclusive_scan!(T, Operator, on, values, out)` is [`exclusive_sum`] for any element and [`Operator`].
#[macro_export]
macro_rules! exclusive_scan {
    ($($arguments:tt)*) => { $crate::__scan!(Exclusive, $($arguments)*) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __scan {
    ($kind:ident, $ty:ty, $operator:ty, $on:expr, $values:expr, $out:expr $(,)?) => {
        $crate::__private::run_scan::<$ty, _, _, _>($on, $values, $out, |on, grid, values, out, state, epoch| {
            let kind = $crate::__private::Scan::$kind;
            ::kernel_runtime::instantiate!($crate::__private::scan_tiles::<$ty, $operator>(
                values, out, kind, state, epoch
            ))
            .launch(on, grid)
        })
    };
}

#[doc(hidden)]
pub fn run_scan<T: Element, Q: Queue, V: Arg<T> + ?Sized, W: ArgMut<T> + ?Sized>(
    on: &Q,
    values: &V,
    out: &mut W,
    launch: impl FnOnce(&Q, Grid, &V, &mut W, &mut Buffer<u64>, u32) -> Result<()>,
) -> Result<()> {
    expect_len("out", out.element_count(), values.element_count())?;
    let tiles = values.element_count().div_ceil(tile_len::<T>(rows::<T>()));
    with_state::<T>(on, cells_for(tiles), |state, epoch| {
        launch(on, Grid::new(tiles, THREADS), values, out, state, epoch)
    })
}

/// The kind of a scan, which decides whether an element counts towards its own total.
#[device]
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq)]
pub enum Scan {
    Inclusive,
    Exclusive,
}

#[doc(hidden)]
#[kernel(block = THREADS, min_blocks = 2, T = [u32, i32, u64, i64, f32, f64], O = [Sum])]
pub fn scan_tiles<T: Element, O: Operator<T>>(
    values: &[T],
    out: &mut [T],
    kind: Scan,
    state: &[Atomic<u64>],
    epoch: u32,
) {
    let tile = block_number(state, epoch);
    let mut items = [[O::IDENTITY; MAX_WIDTH]; MAX_ROWS];
    for_each_place::<T>(tile, rows::<T>(), values.len(), |row, column, index| items[row][column] = values[index]);
    let mut total = O::IDENTITY;
    #[unroll]
    for row in 0..rows::<T>() {
        let mut own = items[row][0];
        #[unroll]
        for column in 1..width::<T>() {
            own = O::combine(own, items[row][column]);
        }
        let scanned = team_scan::<T, O>(own);
        let previous = warp::shuffle_up(scanned, 1);
        let mut running = if thread_idx().x.is_multiple_of(TEAM) { total } else { O::combine(total, previous) };
        #[unroll]
        for column in 0..width::<T>() {
            let next = O::combine(running, items[row][column]);
            items[row][column] = if kind == Scan::Inclusive { next } else { running };
            running = next;
        }
        total = O::combine(total, from_last_of_team(scanned));
    }
    let before = look_back::<T, O>(state, epoch, tile, total);
    for_each_place::<T>(tile, rows::<T>(), out.len(), |row, column, index| {
        out[index] = O::combine(before, items[row][column])
    });
}
