//! The grid-wide barrier, for cooperative launches, whose blocks are all resident at once.
//!
//! One atomic word counts the waiting blocks, the ended blocks, and the completed rounds. The thread that counts the
//! last block starts the next round. Each block also has its own word, which counts its threads that have returned.

const WAITING: u64 = 1;
const ENDED: u64 = 1 << 24;
const ROUND: u64 = 1 << 48;

pub fn sync() {
    if block::sync_and_elect() {
        let round = account_for_block(WAITING);
        while counter(0).load(Acquire) / ROUND == round {}
    }
    intrinsics::barrier();
}

fn leave_grid() {
    let (block, grid) = (block_idx(), grid_dim());
    let returned = counter(1 + block.x + grid.x * (block.y + grid.y * block.z)).fetch_add(1, AcqRel) + 1;
    if returned == block::thread_count() as u64 {
        account_for_block(ENDED);
    }
}

fn counter(slot: usize) -> &Atomic<u64> { &intrinsics::element(intrinsics::grid_scratch(), slot)[0] }

/// Counts this block as `WAITING` or `ENDED`, and returns the round in which it was counted.
fn account_for_block(unit: u64) -> u64 {
    let state = counter(0).fetch_add(unit, AcqRel) + unit;
    let (waiting, ended) = (state % ENDED, state % ROUND / ENDED);
    if waiting + ended == intrinsics::grid_scratch().len() as u64 - 1 {
        counter(0).fetch_add(ROUND - waiting, Release);
    }
    state / ROUND
}
