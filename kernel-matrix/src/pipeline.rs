//! Copies from tensors to tiles, which run ahead of the work on them.
//!
//! Without `cp.async`, a copy ends as it starts. Nothing can look at its tile before the barrier that follows the wait, so
//! the sanitizer judges by the same order as the hardware.

use kernel_runtime::device;

#[device]
pub(crate) mod stages {
    use std::marker::PhantomData;

    use kernel_runtime::{prelude::*, target};

    use crate::{
        operand::operands::{Operand, per_chunk, zero},
        tile::tiles::Tile,
        window::windows::{element_or_zero, is_within, moved},
    };

    /// Runs a software pipeline: in each of `steps`, `fill` starts the copies into a stage, and `work` gets that stage
    /// once they have arrived.
    ///
    /// Copies run `STAGES - 1` steps ahead, so there are two stages or more. The whole block calls it with the same
    /// `steps`. It starts and ends with a barrier, and leaves no copy under way.
    pub fn pipeline<S, const STAGES: usize>(
        stages: &mut [S; STAGES],
        steps: usize,
        fill: impl for<'stage> Fn(&'stage mut S, usize, Copier<'stage>),
        mut work: impl FnMut(&S, usize),
    ) {
        assert!(STAGES >= 2, "a pipeline needs two stages or more");
        let ahead = STAGES - 1;
        #[unroll(1)]
        for turn in 0..steps + ahead {
            if target::sm() >= 80 {
                // SAFETY: it only waits. Each turn has made one group, so this leaves out those of later steps.
                unsafe { ptx!("cp.async.wait_group {};", const STAGES.saturating_sub(2), options(sm_80)) };
            }
            // Now all threads' copies for this turn's work have arrived, and all have left the stage that is filled next.
            sync_threads();
            if turn < steps {
                fill(&mut stages[turn % STAGES], turn, Copier { stage: PhantomData });
            }
            if target::sm() >= 80 {
                // SAFETY: it only counts.
                unsafe { ptx!("cp.async.commit_group;", options(sm_80)) };
            }
            if turn >= ahead {
                work(&stages[(turn - ahead) % STAGES], turn - ahead);
            }
        }
        sync_threads();
    }

    /// Starts the copies of a [`pipeline`]'s step.
    ///
    /// It keeps each tile that it is given until the step's `fill` ends, so nothing can touch one too early:
    ///
    /// ```compile_fail,E0502
    /// # use {kernel_matrix::*, kernel_runtime::prelude::*};
    /// fn peek(stages: &mut [Tile<f32, 8, 8>; 2], from: &Tensor<f32, 2>) {
    ///     pipeline(stages, 1, |tile, _, copier| {
    ///         copier.copy(tile, from, [0, 0]);
    ///         assert!(tile[[0, 0]] > 0.0);
    ///     }, |_, _| {});
    /// }
    /// ```
    #[derive(Clone, Copy)]
    pub struct Copier<'stage> {
        /// Makes `'stage` invariant. Otherwise a shorter borrow of a tile would be accepted.
        stage: PhantomData<*mut &'stage u8>,
    }

    impl<'stage> Copier<'stage> {
        /// Fills a tile from a tensor's last two axes, from `corner` on, and with zeros past their ends. The whole block
        /// calls it with the same arguments.
        ///
        /// It is asynchronous if the rows are contiguous and start at multiples of 16 bytes.
        pub fn copy<T: Operand, const ROWS: usize, const COLUMNS: usize, const N: usize>(
            self,
            tile: &'stage mut Tile<T, ROWS, COLUMNS>,
            tensor: &Tensor<T, N>,
            corner: [usize; N],
        ) {
            let (block, at) = (block_dim(), thread_idx());
            let (threads, thread) = (block.x * block.y * block.z, (at.z * block.y + at.y) * block.x + at.x);
            let (shape, strides) = (tensor.shape(), tensor.strides());
            let is_chunked = (strides[N - 1] == 1) & strides[N - 2].is_multiple_of(per_chunk::<T>());
            if !(is_chunked && is_within(shape, corner) && is_aligned(&tensor[corner])) {
                #[unroll(1)]
                for index in (thread..ROWS * COLUMNS).step_by(threads) {
                    let (row, column) = (index / COLUMNS, index % COLUMNS);
                    tile[[row, column]] = element_or_zero(tensor, moved(corner, row, column));
                }
                return;
            }
            let start: *const T = &tensor[corner];
            let (rows, columns) =
                ((shape[N - 2] - corner[N - 2]).min(ROWS), (shape[N - 1] - corner[N - 1]).min(COLUMNS));
            let across = COLUMNS.div_ceil(per_chunk::<T>());
            if (rows == ROWS) & (columns == COLUMNS) & threads.is_multiple_of(across) {
                // The usual case, where a thread keeps to one column and needs one address in registers.
                let (top, column, down) = (thread / across, thread % across * per_chunk::<T>(), threads / across);
                for turn in 0..ROWS.div_ceil(down) {
                    if top + turn * down < ROWS {
                        let place = tile.place(top + turn * down, column);
                        // SAFETY: that chunk is in one row of the tensor, and whole chunks away from an aligned corner.
                        unsafe {
                            let from = start.add(top * strides[N - 2] + column).add(turn * down * strides[N - 2]);
                            copy_chunk(tile, place, from, per_chunk::<T>());
                        }
                    }
                }
                return;
            }
            #[unroll(1)]
            for index in (thread..ROWS * across).step_by(threads) {
                let (row, column) = (index / across, index % across * per_chunk::<T>());
                let is_inside = (row < rows) & (column < columns);
                let count = if is_inside { (columns - column).min(per_chunk::<T>()) } else { 0 };
                let offset = if is_inside { row * strides[N - 2] + column } else { 0 };
                let place = tile.place(row, column);
                // SAFETY: as above, for `count` elements.
                unsafe { copy_chunk(tile, place, start.add(offset), count) };
            }
        }
    }

    /// Returns whether `element` is aligned for `cp.async`. It is always true on targets that lack that instruction.
    fn is_aligned<T>(element: *const T) -> bool {
        if target::sm() < 80 {
            return true;
        }
        let address: u64;
        // SAFETY: it only computes.
        unsafe { ptx!("mov.b64 {}, {};", out(reg) address, in(reg) element, options(pure, nomem)) };
        address.is_multiple_of(16)
    }

    /// Fills a chunk with `count` elements and then zeros.
    ///
    /// # Safety
    /// `place` starts a chunk of the tile. `from` is aligned and in a tensor, with `count` elements that fit in a chunk.
    unsafe fn copy_chunk<T: Operand, const ROWS: usize, const COLUMNS: usize>(
        tile: &mut Tile<T, ROWS, COLUMNS>,
        place: usize,
        from: *const T,
        count: usize,
    ) {
        if target::sm() < 80 {
            for index in 0..per_chunk::<T>() {
                // SAFETY: the caller promises both.
                unsafe { *tile.cell_mut(place + index) = if index < count { *from.add(index) } else { zero() } };
            }
            return;
        }
        let (to, bytes) = (tile.address(place), (count * size_of::<T>()) as u32);
        // SAFETY: it reads only `bytes`, from global memory, where tensors are. The tile is borrowed until it is waited for.
        unsafe {
            ptx!(
                "{{ .reg .u64 from; cvta.to.global.u64 from, {1}; cp.async.cg.shared.global [{0}], [from], 16, {2}; }}",
                in(reg) to, in(reg) from, in(reg) bytes, options(sm_80)
            );
        }
    }
}
