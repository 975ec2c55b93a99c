//! The tensor memory accelerator, which copies whole tiles between a view and shared memory.

use kernel_runtime::{Element, Result, View, ViewMut, device};

use self::engine::TensorMap;

impl TensorMap {
    /// For loading tiles of `rows` rows of 128 bytes, along the view's last two axes.
    ///
    /// # Errors
    /// As for [`View::tensor_map`].
    pub fn new<T: Element, const N: usize>(view: View<'_, T, N>, rows: u32) -> Result<Self> {
        view.tensor_map(rows as usize).map(Self)
    }

    /// The same for storing them.
    ///
    /// # Errors
    /// As for [`ViewMut::tensor_map`].
    pub fn for_stores<T: Element, const N: usize>(view: &ViewMut<'_, T, N>, rows: u32) -> Result<Self> {
        view.tensor_map(rows as usize).map(Self)
    }
}

#[device]
pub(crate) mod engine {
    use kernel_runtime::prelude::*;

    use crate::hopper::{barrier::barriers::Barrier, memory::places::Tile};

    /// Tells the engine how a view is laid out. A kernel takes these in a slice, since they must be in global memory.
    ///
    /// A tile's corner is given as four indices, the view's last axis last and zeros for axes that it lacks. What is outside the
    /// view is read as zero, and is not written.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Element)]
    #[repr(C, align(128))]
    pub struct TensorMap(pub(super) [u64; 16]);

    impl TensorMap {
        /// Each thread calls this before its first copy, or the engine may use a map that was here before.
        ///
        /// # Safety
        /// It is in a buffer.
        pub unsafe fn acquire(&self) {
            // SAFETY: the caller's promise.
            unsafe { ptx!("fence.proxy.tensormap::generic.acquire.gpu [{}], 128;", in(reg) self, options(sm_90)) };
        }

        /// Starts to copy a tile in. `done` counts its bytes.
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

        /// The same, to the same places in each block of the cluster whose bit is set in `ranks`.
        ///
        /// # Safety
        /// As for [`load`](Self::load), in each of those blocks.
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

        /// Starts to copy a tile out.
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

    /// Waits until all but its latest `PENDING` batches have read their tiles.
    pub fn wait_for_store_reads<const PENDING: u32>() {
        // SAFETY: it only waits.
        unsafe { ptx!("cp.async.bulk.wait_group.read {};", const PENDING, options(sm_90)) };
    }

    /// Waits until all its batches are written.
    pub fn wait_for_stores() {
        // SAFETY: it only waits.
        unsafe { ptx!("cp.async.bulk.wait_group 0;", options(sm_90)) };
    }
}
