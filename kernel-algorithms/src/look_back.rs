//! A two-level decoupled look-back, by which a tile learns the total of all earlier tiles within one launch.
//!
//! Each tile publishes its own total, and the last of every 32 publishes its group's. The last group of every 32
//! publishes the total of everything so far instead. So a tile reads at most 63 cells, all at once, and the grouping of
//! operands depends only on its position, never on timing. That keeps a float scan's bits the same on every run.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, which keeps their arrays in registers")]

use kernel_runtime::prelude::*;

use crate::{
    Operator,
    look_back_state::cells::{publish, wait_for},
    tile::{TEAM, TEAMS, is_last_of_team, team_scan},
};

/// Returns how many cells a look-back over `tiles` needs: one for each tile, and then one for each group.
///
/// A group publishes in the cell of the group after it, which is the first that reads it.
pub(crate) fn cells_for(tiles: usize) -> usize {
    tiles + tiles / TEAM + 1
}

/// Returns the total of everything before the calling thread's team. Only the last thread of each team needs to pass a
/// valid `team_total`.
#[device]
pub(crate) fn look_back<T: Element, O: Operator<T>>(
    state: &[Atomic<u64>],
    epoch: u32,
    tile: usize,
    team_total: T,
) -> T {
    let (totals, earlier) = (shared::<[T; TEAMS]>(), shared::<[T; 2]>());
    let (team, lane) = (thread_idx().x / TEAM, thread_idx().x % TEAM);
    let (group, groups_start) = (tile / TEAM, grid_dim().x);
    let (ends_group, ends_span) = (tile % TEAM == TEAM - 1, group % TEAM == TEAM - 1);
    if is_last_of_team() {
        totals[team] = team_total;
    }
    sync_threads();
    let (mut before, mut total) = (O::IDENTITY, totals[0]);
    #[unroll]
    for next in 1..TEAMS {
        if next == team {
            before = total;
        }
        total = O::combine(total, totals[next]);
    }
    if thread_idx().x == 2 * TEAM {
        publish(state, epoch, tile, total);
    }
    // The first team reads the groups' cells, and the second those of this group's tiles.
    if team < 2 {
        let (other_group, other_tile) = (group / TEAM * TEAM + lane, group * TEAM + lane);
        let (cell, is_wanted) = if team == 0 {
            (groups_start + other_group, other_group > 0 && other_group <= group)
        } else {
            (other_tile, other_tile < tile)
        };
        let found = team_scan::<T, O>(if is_wanted { wait_for(state, epoch, cell) } else { O::IDENTITY });
        if is_last_of_team() {
            earlier[team] = found;
            // It must not wait for the groups before it, or they would form a chain.
            if team == 1 && ends_group && !ends_span {
                publish(state, epoch, groups_start + group + 1, O::combine(found, total));
            }
        }
    }
    sync_threads();
    let prefix = O::combine(earlier[0], earlier[1]);
    if thread_idx().x == 0 && ends_group && ends_span {
        publish(state, epoch, groups_start + group + 1, O::combine(prefix, total));
    }
    O::combine(prefix, before)
}
