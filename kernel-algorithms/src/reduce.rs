//! Reduction in one launch: each block publishes its total, and the last block combines those.

use kernel_runtime::{Arg, ArgMut, Queue, prelude::*};

use crate::{
    ArgMax, ArgMin, Indexed, Lift, Max, Min, Number, Operator, Result, Sum,
    error::expect_len,
    look_back_state::{
        cells::{publish, wait_for},
        with_state,
    },
    ticket::block_number,
    tile::{TEAM, is_last_of_team, rows, team_scan, width},
};

#[device]
const THREADS: usize = 512;

/// The most blocks of a launch. So many fit on a large GPU at once, and have enough loads in flight to saturate its
/// memory.
const MAX_BLOCKS: usize = 256;

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident: $total:ty, $operator:ty;)*) => {$(
        $(#[$doc])*
        ///
        /// `T` is `u32`, `i32`, `u64`, `i64`, `f32` or `f64`. [`reduce!`](crate::reduce!) takes any other.
        ///
        /// # Errors
        /// Fails unless `total` has one element.
        pub fn $name<T: Number>(
            on: &impl Queue,
            values: &(impl Arg<T> + ?Sized),
            total: &mut (impl ArgMut<$total> + ?Sized),
        ) -> Result<()> {
            run_reduce(on, values, total, |on, grid, values, total, state, epoch| {
                reduce_tiles::<T, $total, $operator>(values, total, state, epoch).launch(on, grid)
            })
        }
    )*};
}

reductions! {
    /// Adds `values` up. Integers wrap.
    sum: T, Sum;
    /// Finds the least value that is not NaN, or else the greatest that `T` has.
    min: T, Min;
    /// Finds the greatest value that is not NaN, or else the least that `T` has.
    max: T, Max;
    /// Finds the first of the least values. A NaN loses to any number.
    argmin: Indexed<T>, ArgMin;
    /// Finds the first of the greatest values. A NaN loses to any number.
    argmax: Indexed<T>, ArgMax;
}

/// `reduce!(T, Operator, on, values, total)` is [`sum`] for any element and [`Operator`].
///
/// With `T => Total` for `T`, each element is first [lifted](Lift) to a `Total`.
#[macro_export]
macro_rules! reduce {
    ($ty:ty, $($rest:tt)*) => { $crate::reduce!($ty => $ty, $($rest)*) };
    ($ty:ty => $lifted:ty, $operator:ty, $on:expr, $values:expr, $total:expr $(,)?) => {
        $crate::__private::run_reduce::<$ty, $lifted, _, _, _>($on, $values, $total, |on, grid, values, total, state, epoch| {
            ::kernel_runtime::instantiate!($crate::__private::reduce_tiles::<$ty, $lifted, $operator>(values, total, state, epoch))
                .launch(on, grid)
        })
    };
}

#[doc(hidden)]
pub fn run_reduce<T: Element, A: Element, Q: Queue, V: Arg<T> + ?Sized, W: ArgMut<A> + ?Sized>(
    on: &Q,
    values: &V,
    total: &mut W,
    launch: impl FnOnce(&Q, Grid, &V, &mut W, &mut Buffer<u64>, u32) -> Result<()>,
) -> Result<()> {
    expect_len("total", total.element_count(), 1)?;
    let blocks = values.element_count().div_ceil(THREADS * depth::<T>() * width::<T>()).clamp(1, MAX_BLOCKS);
    with_state::<A>(on, blocks, |state, epoch| launch(on, Grid::new(blocks, THREADS), values, total, state, epoch))
}

/// Returns how many loads a thread has in flight.
#[device]
const fn depth<T>() -> usize {
    rows::<T>().div_ceil(2)
}

#[doc(hidden)]
#[kernel(block = THREADS, min_blocks = 2, (T, A, O) = [
    (u32, u32, Sum), (u32, u32, Min), (u32, u32, Max), (u32, Indexed<u32>, ArgMin), (u32, Indexed<u32>, ArgMax),
    (i32, i32, Sum), (i32, i32, Min), (i32, i32, Max), (i32, Indexed<i32>, ArgMin), (i32, Indexed<i32>, ArgMax),
    (u64, u64, Sum), (u64, u64, Min), (u64, u64, Max), (u64, Indexed<u64>, ArgMin), (u64, Indexed<u64>, ArgMax),
    (i64, i64, Sum), (i64, i64, Min), (i64, i64, Max), (i64, Indexed<i64>, ArgMin), (i64, Indexed<i64>, ArgMax),
    (f32, f32, Sum), (f32, f32, Min), (f32, f32, Max), (f32, Indexed<f32>, ArgMin), (f32, Indexed<f32>, ArgMax),
    (f64, f64, Sum), (f64, f64, Min), (f64, f64, Max), (f64, Indexed<f64>, ArgMin), (f64, Indexed<f64>, ArgMax),
])]
pub fn reduce_tiles<T: Element, A: Element + Lift<T>, O: Operator<A>>(
    values: &[T],
    total: &mut [A],
    state: &[Atomic<u64>],
    epoch: u32,
) {
    let (thread, block, blocks) = (thread_idx().x, block_number(state, epoch), grid_dim().x);
    let tile_len = THREADS * depth::<T>() * width::<T>();
    let (tiles, is_last) = (values.len() / tile_len, block + 1 == blocks);
    let mut own = O::IDENTITY;
    if O::COMMUTES {
        #[unroll(1)]
        for tile in (block..tiles).step_by(blocks) {
            let first = tile * tile_len + thread * width::<T>();
            own = O::combine(own, fold_rows::<T, A, O>(values, first, THREADS * width::<T>()));
        }
        if is_last {
            #[unroll(4)]
            for index in (tiles * tile_len + thread..values.len()).step_by(THREADS) {
                own = O::combine(own, A::lift(index, values[index]));
            }
        }
    } else {
        // Each team has a stretch of its own, and its last thread keeps the total.
        let each = depth::<T>() * width::<T>();
        let steps = values.len().div_ceil(blocks * THREADS * each);
        #[unroll(1)]
        for step in 0..steps {
            let first = (((block * THREADS + thread) / TEAM * steps + step) * TEAM + thread % TEAM) * each;
            let part = if first + each <= values.len() {
                fold_rows::<T, A, O>(values, first, width::<T>())
            } else {
                (first..values.len()).fold(O::IDENTITY, |part, index| O::combine(part, A::lift(index, values[index])))
            };
            let scanned = team_scan::<A, O>(part);
            if is_last_of_team() {
                own = O::combine(own, scanned);
            }
        }
    }
    let own = block_total::<A, O>(own);
    if !is_last {
        if thread == TEAM - 1 {
            publish(state, epoch, block, own);
        }
        return;
    }
    let earlier = block_total::<A, O>(if thread < block { wait_for(state, epoch, thread) } else { O::IDENTITY });
    if thread == TEAM - 1 {
        total[0] = O::combine(earlier, own);
    }
}

#[device]
fn fold_rows<T: Element, A: Element + Lift<T>, O: Operator<A>>(values: &[T], first: usize, stride: usize) -> A {
    let mut total = O::IDENTITY;
    #[unroll]
    for row in 0..depth::<T>() {
        #[unroll]
        for column in 0..width::<T>() {
            let index = first + row * stride + column;
            let item = A::lift(index, values[index]);
            total = if row + column == 0 { item } else { O::combine_in_order(total, item) };
        }
    }
    total
}

/// Reduces one value from each thread of the block. Only the last thread of the first team gets the total.
#[device]
fn block_total<A: Element, O: Operator<A>>(value: A) -> A {
    let (totals, scanned, thread) = (shared::<[A; THREADS / TEAM]>(), team_scan::<A, O>(value), thread_idx().x);
    if is_last_of_team() {
        totals[thread / TEAM] = scanned;
    }
    sync_threads();
    team_scan::<A, O>(if thread < totals.len() { totals[thread] } else { O::IDENTITY })
}
