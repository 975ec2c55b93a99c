//! Numbers a launch's blocks in the order in which they start, so that a block never waits for one that has not.

use kernel_runtime::{prelude::*, target};

/// Returns a number for this block below the grid's size. Every block with a lower number has started.
///
/// NVIDIA's GPUs start blocks in the order of `block_idx`, which therefore serves. AMD's may not, so every other device draws
/// a ticket from the last word of `state`. `epoch` must exceed that of each earlier launch with that word.
#[device]
pub(crate) fn block_number(state: &[Atomic<u64>], epoch: u32) -> usize {
    // No ticket is greater, but only the data shows that.
    if target::is_nvidia() { block_idx().x } else { (draw_ticket(state, epoch) as usize).min(grid_dim().x - 1) }
}

#[device]
fn draw_ticket(state: &[Atomic<u64>], epoch: u32) -> u32 {
    let ticket = shared::<u32>();
    if thread_idx().x == 0
        && let Some(counter) = state.last()
    {
        // The epoch lies above the count, so a launch starts from zero wherever the last one stopped.
        let zero = u64::from(epoch) << 32;
        if counter.load(Relaxed) < zero {
            counter.fetch_max(zero, Relaxed);
        }
        *ticket = counter.fetch_add(1, Relaxed) as u32;
    }
    sync_threads();
    *ticket
}
