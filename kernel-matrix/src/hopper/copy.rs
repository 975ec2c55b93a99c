//! The tensor memory accelerator (TMA), a copy engine that moves whole tiles between a view and shared memory.

use kernel_runtime::{Element, Result, View, ViewMut, device};

use self::engine::TensorMap;

impl TensorMap {
    /// Makes a map for loading tiles of `rows` rows of 128 bytes, along the view's last two axes.
    ///
    /// # Errors
    /// Fails where [`View::tensor_map`] does.
    pub fn new<T: Element, const N: usize>(view: View<'_, T, N>, rows: u32) -> Result<Self> {
        view.tensor_map(rows as usize).map(Self)
    }

    /// Makes a map for storing tiles of `rows` rows of 128 bytes, along the view's last two axes.
    ///
    /// # Errors
    /// Fails where [`ViewMut::tensor_map`] does.
    pub fn for_stores<T: Element, const N: usize>(view: &ViewMut<'_, T, N>, rows: u32) -> Result<Self> {
        view.tensor_map(rows as usize).map(Self)
    }
}

#[device]
pub(crate) mod engine {
    use kernel_runtime::prelude::*;

    use crate::hopper::{barrier::barriers::Barrier, memory::places::Tile};

    /// A description of a view's layout for the copy engine. A kernel takes these in a slice, since they must be in
    /// global memory.
    ///
    /// A tile's corner is given as four indices, the view's last axis last and zeros for axes that it lacks. What is outside the
    /// view is read as zero, and is not written.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Element)]
    #[repr(C, align(128))]
    pub struct TensorMap(pub(super) [u64; 16]);

    impl TensorMap {
        /// Makes the copy engine read this map afresh. Each thread calls this before its first copy, or the engine may
        /// use a map that was at this address before.
        ///
        /// # Safety
        /// The map is in a buffer.
        pub unsafe fn acquire(&self) {
            // SAFETY: the caller's promise.
            unsafe { ptx!("fence.proxy.tensormap::generic.acquire.gpu [{}], 128;", in(reg) self, options(sm_90)) };
        }

        /// Starts to copy a tile into shared memory. `done` counts its bytes.
        ///
        /// # Safety
        /// The map is acquired, and the kernel also takes its view, which keeps that alive and orders the launch. `to` has as
        /// many rows as the map, nothing uses it until the phase has ended, and the block does not end before that.
        pub unsafe fn load(&self, [w, z, y, x]: [u32; 4], to: Tile, done: Barrier) {
            // SAFETY: the caller's promise.
            unsafe {
                ptx!(
                    "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}, {{{}}}], [{}];",
                    in(reg) to.0.0, in(reg) self, in(reg) [x, y, z, w], in(reg) done.0.0, options(sm_90),
                );
            }
        }

        /// Starts a multicast [`load`](Self::load), to the same addresses in each block of the cluster whose bit is set
        /// in `ranks`.
        ///
        /// # Safety
        /// The conditions of [`load`](Self::load) hold in each of those blocks.
        pub unsafe fn load_to_blocks(&self, [w, z, y, x]: [u32; 4], to: Tile, done: Barrier, ranks: u16) {
            // SAFETY: the caller's promise.
            unsafe {
                ptx!(
                    "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster",
                    "[{}], [{}, {{{}}}], [{}], {};",
                    in(reg) to.0.0, in(reg) self, in(reg) [x, y, z, w], in(reg) done.0.0, in(reg) ranks, options(sm_90a),
                );
            }
        }

        /// Starts to copy a tile out of shared memory.
        ///
        /// # Safety
        /// The map is acquired and [for stores](Self::for_stores), and the kernel also takes its view. Those who wrote `from` have called
        /// [`publish_to_engine`] and then met this thread, which waits for the copy before `from` changes or the block ends.
        pub unsafe fn store(&self, [w, z, y, x]: [u32; 4], from: Tile) {
            // SAFETY: the caller's promise.
            unsafe {
                ptx!(
                    "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [{}, {{{}}}], [{}];",
                    in(reg) self, in(reg) [x, y, z, w], in(reg) from.0.0, options(sm_90),
                );
            }
        }
    }

    /// Lets the engine and the tensor cores see what this thread has written to shared memory.
    pub fn publish_to_engine() {
        // SAFETY: it only orders.
        unsafe { ptx!("fence.proxy.async.shared::cta;", options(sm_90)) };
    }

    /// Makes one batch of the stores that this thread has started since the last.
    pub fn commit_stores() {
        // SAFETY: it only counts.
        unsafe { ptx!("cp.async.bulk.commit_group;", options(sm_90)) };
    }

    /// Waits until all but this thread's latest `PENDING` batches of stores have read their tiles.
    pub fn wait_for_store_reads<const PENDING: u32>() {
        // SAFETY: it only waits.
        unsafe { ptx!("cp.async.bulk.wait_group.read {};", const PENDING, options(sm_90)) };
    }

    /// Waits until all of this thread's batches of stores are written.
    pub fn wait_for_stores() {
        // SAFETY: it only waits.
        unsafe { ptx!("cp.async.bulk.wait_group 0;", options(sm_90)) };
    }
}
