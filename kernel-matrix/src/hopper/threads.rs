//! Clusters of blocks, and groups of warps with roles of their own.

use kernel_runtime::device;

#[device]
pub(crate) mod teams {
    use kernel_runtime::prelude::*;

    /// The threads of a group: four warps, the first of which has a number that is a multiple of four.
    pub const GROUP: usize = 128;

    /// Of a block along x, which all lanes call it in. The assembler can tell that it is the same for a whole warp.
    pub fn warp_in_block() -> u32 {
        warp::shuffle(thread_idx().x as u32 / 32, 0)
    }

    /// This block's place in its cluster. The option `cluster = 2` makes clusters of two blocks along x.
    pub fn cluster_rank() -> u32 {
        let rank;
        // SAFETY: it only reads a register.
        unsafe { ptx!("mov.u32 {}, %cluster_ctarank;", out(reg) rank, options(pure, nomem, sm_90)) };
        rank
    }

    /// Waits for every thread of the cluster that has not ended, and orders their accesses.
    pub fn sync_cluster() {
        // SAFETY: it only waits.
        unsafe { ptx!("barrier.cluster.arrive;", "barrier.cluster.wait;", options(sm_90)) };
    }

    /// Waits until so many threads have called this or [`signal_named`] with that name.
    ///
    /// # Safety
    /// All lanes of a warp call it together. `name` is from 1 to 15, and all agree on `threads`, a multiple of 32.
    pub unsafe fn sync_named(name: u32, threads: u32) {
        // SAFETY: the caller's promise.
        unsafe { ptx!("bar.sync {}, {};", in(reg) name, in(reg) threads, options(waits)) };
    }

    /// Counts towards [`sync_named`], and does not wait.
    ///
    /// # Safety
    /// The same.
    pub unsafe fn signal_named(name: u32, threads: u32) {
        // SAFETY: the caller's promise.
        unsafe { ptx!("bar.arrive {}, {};", in(reg) name, in(reg) threads) };
    }

    /// Leaves each thread of this group so many registers, a multiple of 8 from 24 on.
    ///
    /// # Safety
    /// All threads of the group call it. The kernel has a fixed `block` and `min_blocks`, and starts with at least as many.
    pub unsafe fn give_up_registers<const LEFT: u32>() {
        // SAFETY: the caller's promise.
        unsafe { ptx!("setmaxnreg.dec.sync.aligned.u32 {};", const LEFT, options(sm_90a)) };
    }

    /// Waits until other groups have given up enough for each thread of this one to have so many.
    ///
    /// # Safety
    /// As for [`give_up_registers`], but the kernel starts with at most as many.
    pub unsafe fn take_registers<const TOTAL: u32>() {
        // SAFETY: the caller's promise.
        unsafe { ptx!("setmaxnreg.inc.sync.aligned.u32 {};", const TOTAL, options(sm_90a, waits)) };
    }
}
