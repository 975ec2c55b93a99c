//! A matrix in shared memory, laid out so that `ldmatrix` meets no bank conflict.

use kernel_runtime::device;

#[device]
pub(crate) mod tiles {
    use std::ops::{Index, IndexMut};

    use kernel_runtime::{prelude::*, target};

    use crate::{
        lanes::team::{from_lane, lane},
        operand::operands::{Operand, per_chunk, per_word, word_of},
    };

    /// A matrix in shared memory, indexed as `tile[[row, column]]`. A row must take a multiple of 16 bytes.
    ///
    /// It is no `Element`. One comes from `shared()` or a `#[shared]` parameter, alone or
    /// inside an array or a struct.
    #[repr(C, align(16))]
    pub struct Tile<T, const ROWS: usize, const COLUMNS: usize> {
        /// The cells, in an order of the tile's own. Any values will do, which `shared()` sees by their being public.
        #[doc(hidden)]
        pub cells: [[T; COLUMNS]; ROWS],
    }

    impl<T: Operand, const ROWS: usize, const COLUMNS: usize> Tile<T, ROWS, COLUMNS> {
        /// Checks an index, and gives the element's place among all the cells.
        pub(crate) fn place(&self, row: usize, column: usize) -> usize {
            self.check(row, column);
            Self::swizzled(row, column)
        }

        /// Checks the index that is `down` and `right` of `corner`, and returns its place as two terms to add.
        ///
        /// The second is a constant if the corner is, and many corners have the same first, so their loads share a
        /// register.
        pub(crate) fn place_from(&self, corner: [usize; 2], down: usize, right: usize) -> [usize; 2] {
            let ([top, left], width) = (corner, Self::span() * per_chunk::<T>());
            self.check(top + down, left + right);
            [Self::swizzled(top % 8 + down, left % width + right), top / 8 * 8 * COLUMNS + left / width * width]
        }

        fn check(&self, row: usize, column: usize) {
            assert!(COLUMNS.is_multiple_of(per_chunk::<T>()), "a tile's rows must take a multiple of 16 bytes");
            let _checked = &self.cells[row][column];
        }

        /// Returns an element's swizzled place. A row's chunks of 16 bytes are permuted, so that those of eight rows in
        /// one column cover all the banks.
        fn swizzled(row: usize, column: usize) -> usize {
            row * COLUMNS + (column ^ (row / (8 / Self::span()) % Self::span() * per_chunk::<T>()))
        }

        /// Returns how many neighbouring chunks the swizzle permutes. It divides a row's chunks, so each stays in its
        /// row.
        fn span() -> usize {
            1 << (COLUMNS / per_chunk::<T>()).trailing_zeros().min(3)
        }

        /// Borrows the cell at `place`, with no bounds check.
        ///
        /// # Safety
        /// `place` is less than the number of cells.
        unsafe fn cell(&self, place: usize) -> &T {
            // SAFETY: the caller promises it.
            unsafe { self.cells.as_flattened().get_unchecked(place) }
        }

        /// Borrows the cell at `place` mutably, with no bounds check.
        ///
        /// # Safety
        /// `place` is less than the number of cells.
        pub(crate) unsafe fn cell_mut(&mut self, place: usize) -> &mut T {
            // SAFETY: the caller promises it.
            unsafe { self.cells.as_flattened_mut().get_unchecked_mut(place) }
        }

        /// Returns a cell's address in the shared state space, which only NVIDIA's GPUs have.
        pub(crate) fn address(&self, place: usize) -> u32 {
            let start: u32;
            // SAFETY: it only computes, and a tile is in shared memory.
            unsafe {
                ptx!(
                    "{{ .reg .u64 wide; cvta.to.shared.u64 wide, {1}; cvt.u32.u64 {0}, wide; }}",
                    out(reg) start, in(reg) self.cells.as_ptr(), options(pure, nomem)
                );
            }
            start + (place * size_of::<T>()) as u32
        }

        /// Loads four matrices of eight chunks. Each lane names one chunk, and gets a word of each matrix.
        ///
        /// # Safety
        /// All 32 lanes are here, and each one's terms add up to a chunk's place. Only numbers of two bytes are transposed.
        pub(crate) unsafe fn ldmatrix(&self, terms: [usize; 2], transposes: bool) -> [u32; 4] {
            if target::sm() < 80 {
                let (place, group, member) = (terms[0] + terms[1], lane() / 4, lane() % 4);
                return std::array::from_fn(|matrix| {
                    word_of(|part| {
                        let along = member * per_word::<T>() + part;
                        let (chunk, within) = if transposes { (along, group) } else { (group, along) };
                        // SAFETY: it is in a chunk that one of the lanes named.
                        unsafe { *self.cell(from_lane(place as u32, matrix * 8 + chunk) as usize + within) }
                    })
                });
            }
            // LLVM would mix the terms if it saw their sum.
            let (address, offset) = (self.address(terms[0]), (terms[1] * size_of::<T>()) as u32);
            let words: [u32; 4];
            // SAFETY: it reads the chunks that the lanes name, which are aligned as the tile is.
            unsafe {
                if transposes {
                    ptx!(
                        "{{ .reg .u32 sum; add.u32 sum, {1}, {2};",
                        "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {{{0}}}, [sum]; }}",
                        out(reg) words, in(reg) address, in(reg) offset, options(sm_80)
                    );
                } else {
                    ptx!(
                        "{{ .reg .u32 sum; add.u32 sum, {1}, {2};",
                        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{{0}}}, [sum]; }}",
                        out(reg) words, in(reg) address, in(reg) offset, options(sm_80)
                    );
                }
            }
            words
        }
    }

    impl<T: Operand, const ROWS: usize, const COLUMNS: usize> Index<[usize; 2]> for Tile<T, ROWS, COLUMNS> {
        type Output = T;

        fn index(&self, index: [usize; 2]) -> &T {
            // SAFETY: `place` checks it.
            unsafe { self.cell(self.place(index[0], index[1])) }
        }
    }

    impl<T: Operand, const ROWS: usize, const COLUMNS: usize> IndexMut<[usize; 2]> for Tile<T, ROWS, COLUMNS> {
        fn index_mut(&mut self, index: [usize; 2]) -> &mut T {
            let place = self.place(index[0], index[1]);
            // SAFETY: `place` has checked it.
            unsafe { self.cell_mut(place) }
        }
    }
}
