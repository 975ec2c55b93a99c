//! Blocks that reach each other's shared memory. `kernel-algorithms` tests the rest of what Hopper adds.

use kernel_matrix::hopper::{Shared, cluster_rank, sync_cluster};
use kernel_runtime::{Result, prelude::*};
use test_support::{Need, has};

/// Each block reads the next one's first word, and writes it to the second word of the one after that.
#[kernel(arch = "sm_90a", block = 32, cluster = 4)]
fn pass_round(out: &mut [u32]) {
    let words = shared::<[[u32; 2]; 32]>();
    let own = &mut words[thread_idx().x];
    own[0] = global_idx().x as u32;
    sync_cluster();
    // SAFETY: the words are shared and aligned, and every block is between the two barriers.
    unsafe {
        let first = Shared::of(&raw mut own[0]);
        let word = first.in_block((cluster_rank() + 1) % 4).load();
        first.after(4).in_block((cluster_rank() + 2) % 4).store(word);
    }
    sync_cluster();
    out[global_idx().x] = own[1];
}

#[test]
fn a_block_loads_from_another_and_stores_to_a_third() -> Result<()> {
    let is_hopper = |gpu: &Device| has(Need::Hopper, "a GPU of sm_90", gpu.compute_capability() == Some(90));
    let Some(dev) = crate::gpu().filter(is_hopper) else { return Ok(()) };
    let mut out = dev.zeros(256)?;
    pass_round(&mut out).launch(&dev, 256)?;
    assert_eq!(out.to_vec()?, Vec::from_iter((0..256).map(|i| i / 128 * 128 + (i + 96) % 128)));
    Ok(())
}
