//! Clusters of blocks, and warpgroups with roles of their own.

use kernel_runtime::device;

#[device]
pub(crate) mod teams {
    use kernel_runtime::prelude::*;

    /// The threads of a warpgroup: four warps, the first of which has a number that is a multiple of four.
    pub const GROUP: usize = 128;

    /// Returns this warp's index in a block along x, in a form that the assembler knows to be uniform. All lanes call
    /// it.
    pub fn warp_in_block() -> u32 {
        warp::shuffle(thread_idx().x as u32 / 32, 0)
    }

    /// Returns this block's index in its cluster. The option `cluster = 2` makes clusters of two blocks along x.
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

    /// Waits until this many `threads` have called this or [`signal_named`] with the same `name`.
    ///
    /// # Safety
    /// All lanes of a warp call it together. `name` is from 1 to 15, and all agree on `threads`, a multiple of 32.
    pub unsafe fn sync_named(name: u32, threads: u32) {
        // SAFETY: the caller's promise.
        unsafe { ptx!("bar.sync {}, {};", in(reg) name, in(reg) threads, options(waits)) };
    }

    /// Arrives at the barrier of [`sync_named`], and does not wait.
    ///
    /// # Safety
    /// The caller meets the conditions of [`sync_named`].
    pub unsafe fn signal_named(name: u32, threads: u32) {
        // SAFETY: the caller's promise.
        unsafe { ptx!("bar.arrive {}, {};", in(reg) name, in(reg) threads) };
    }

    /// Lowers each thread of this warpgroup to `LEFT` registers, a multiple of 8 from 24 on.
    ///
    /// # Safety
    /// All threads of the group call it. The kernel has a fixed `block` and `min_blocks`, and starts with at least as many.
    pub unsafe fn give_up_registers<const LEFT: u32>() {
        // SAFETY: the caller's promise.
        unsafe { ptx!("setmaxnreg.dec.sync.aligned.u32 {};", const LEFT, options(sm_90a)) };
    }

    /// Raises each thread of this warpgroup to `TOTAL` registers, once other warpgroups have given up enough.
    ///
    /// # Safety
    /// The caller meets the conditions of [`give_up_registers`], but the kernel starts with at most `TOTAL`.
    pub unsafe fn take_registers<const TOTAL: u32>() {
        // SAFETY: the caller's promise.
        unsafe { ptx!("setmaxnreg.inc.sync.aligned.u32 {};", const TOTAL, options(sm_90a, waits)) };
    }
}
