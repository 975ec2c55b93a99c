//! How a block's threads share out a tile of the input, and combine what they hold.

#![allow(dead_code, reason = "each algorithm uses a part")]

use kernel_runtime::prelude::*;

use crate::Operator;

/// The threads of a team, which work together by shuffles: a warp, or half of a warp of 64 lanes.
#[device]
pub(crate) const TEAM: usize = 32;

/// The threads of a block that scans or selects.
#[device]
pub(crate) const THREADS: usize = 256;
#[device]
pub(crate) const TEAMS: usize = THREADS / TEAM;

/// The most rows that a thread holds. A row is a few neighbouring elements.
#[device]
pub(crate) const MAX_ROWS: usize = 8;
#[device]
pub(crate) const MAX_WIDTH: usize = 4;

/// Returns how many neighbouring elements a thread moves in one vectorised access.
#[device]
pub(crate) const fn width<T>() -> usize {
    match size_of::<T>() {
        0..=4 => MAX_WIDTH,
        5..=8 => 2,
        _ => 1,
    }
}

/// Returns how many rows a thread holds, which is enough to fill 32 registers.
#[device]
pub(crate) const fn rows<T>() -> usize {
    match size_of::<T>() {
        0..=16 => MAX_ROWS,
        17..=32 => 4,
        33..=64 => 2,
        _ => 1,
    }
}

/// Returns how many elements a team holds.
#[device]
pub(crate) const fn share<T>(rows: usize) -> usize {
    TEAM * rows * width::<T>()
}

#[device]
pub(crate) const fn tile_len<T>(rows: usize) -> usize {
    TEAMS * share::<T>(rows)
}

/// Calls `visit(row, column, index)` for those of this thread's places in the tile of `T`s with this number that are
/// below `len`. Each team has a stretch of the tile, and reads it row by row.
#[device]
pub(crate) fn for_each_place<T>(tile: usize, rows: usize, len: usize, mut visit: impl FnMut(usize, usize, usize)) {
    let (start, thread) = (tile * tile_len::<T>(rows), thread_idx().x);
    let first = start + thread / TEAM * share::<T>(rows) + thread % TEAM * width::<T>();
    let mut all = |is_whole: bool| {
        #[unroll]
        for row in 0..rows {
            #[unroll]
            for column in 0..width::<T>() {
                // A test of the index itself would keep every index in a register, from the loads to the stores.
                let offset = row * TEAM * width::<T>() + column;
                if is_whole || (first < len && offset < len - first) {
                    visit(row, column, first + offset);
                }
            }
        }
    };
    // Only accesses with no test between them can be joined.
    if start + tile_len::<T>(rows) <= len { all(true) } else { all(false) }
}

/// Scans one value from each thread of the team, and returns the total up to and including this thread's.
#[device]
pub(crate) fn team_scan<T: Element, O: Operator<T>>(mut value: T) -> T {
    #[unroll]
    for level in 0..TEAM.ilog2() {
        let earlier = warp::shuffle_up(value, 1 << level);
        if thread_idx().x % TEAM >= 1 << level {
            value = O::combine(earlier, value);
        }
    }
    value
}

#[device]
pub(crate) fn from_last_of_team<T: Element>(value: T) -> T {
    warp::shuffle(value, warp::lane() | (TEAM - 1))
}

#[device]
pub(crate) fn is_last_of_team() -> bool {
    thread_idx().x % TEAM == TEAM - 1
}
