//! The two factors of a product, spread over the registers of 32 lanes as `mma.sync` takes them.
//!
//! A *line* is a row of the left factor or a column of the right one, and has two chunks of 16 bytes. A block of 16 lines
//! is four registers, each for one chunk of eight lines. Lane `l` has word `l % 4` of that chunk, in line `l / 4`.

use kernel_runtime::device;

#[device]
pub(crate) mod factors {
    use std::marker::PhantomData;

    use kernel_runtime::prelude::*;

    use crate::{
        lanes::team::{expect_all, lane},
        operand::operands::{Operand, part_of, per_chunk, per_word, word_of},
        tile::tiles::Tile,
        window::windows::{element_or_zero, moved},
    };

    /// A product's left factor, with `16 * BLOCKS` rows and [`T::DEPTH`](Operand::DEPTH) columns.
    pub type Left<T, const BLOCKS: usize> = Factor<T, true, BLOCKS>;

    /// A product's right factor, with [`T::DEPTH`](Operand::DEPTH) rows and `16 * BLOCKS` columns.
    pub type Right<T, const BLOCKS: usize> = Factor<T, false, BLOCKS>;

    /// One lane's fragment of a [`Left`] or a [`Right`] factor. All 32 lanes make one together, with the same
    /// arguments.
    #[derive(Clone, Copy)]
    pub struct Factor<T, const IS_LEFT: bool, const BLOCKS: usize> {
        pub(crate) words: [[u32; 4]; BLOCKS],
        number: PhantomData<T>,
    }

    impl<T: Operand, const IS_LEFT: bool, const BLOCKS: usize> Factor<T, IS_LEFT, BLOCKS> {
        /// Builds a fragment by calling `each` with every row and column that this lane holds.
        pub fn from_fn(each: impl Fn(usize, usize) -> T) -> Self {
            Self::from_blocks(|block| {
                let mut words = [0; 4];
                #[unroll]
                for (register, word) in words.iter_mut().enumerate() {
                    *word = T::rounded(word_of(|part| {
                        let (row, column) = Self::position(block, register, part);
                        each(row, column)
                    }));
                }
                words
            })
        }

        /// Calls `each` with every element that this lane holds, and its row and column.
        pub fn for_each(&self, mut each: impl FnMut(T, usize, usize)) {
            #[unroll]
            for block in 0..BLOCKS {
                #[unroll]
                for index in 0..4 * per_word::<T>() {
                    let (register, part) = (index / per_word::<T>(), index % per_word::<T>());
                    let (row, column) = Self::position(block, register, part);
                    each(part_of(self.words[block][register], part), row, column);
                }
            }
        }

        /// Reads a tensor's last two axes from `corner` on, an element at a time. Past their ends it reads zeros.
        pub fn read<const N: usize>(tensor: &Tensor<T, N>, corner: [usize; N]) -> Self {
            Self::from_fn(|row, column| element_or_zero(tensor, moved(corner, row, column)))
        }

        /// Loads the part of a tile that starts at `corner`.
        ///
        /// # Panics
        /// Panics if that part is out of bounds or does not start at a multiple of 16 bytes in its row, or a lane is
        /// missing.
        pub fn load<const ROWS: usize, const COLUMNS: usize>(
            tile: &Tile<T, ROWS, COLUMNS>,
            corner: [usize; 2],
        ) -> Self {
            Self::load_lines(tile, corner, IS_LEFT)
        }

        /// Loads the transpose of the part of a tile that starts at `corner`.
        ///
        /// # Panics
        /// Panics where [`load`](Self::load) does.
        pub fn load_transposed<const ROWS: usize, const COLUMNS: usize>(
            tile: &Tile<T, ROWS, COLUMNS>,
            corner: [usize; 2],
        ) -> Self {
            Self::load_lines(tile, corner, !IS_LEFT)
        }

        fn load_lines<const ROWS: usize, const COLUMNS: usize>(
            tile: &Tile<T, ROWS, COLUMNS>,
            corner: [usize; 2],
            lines_are_rows: bool,
        ) -> Self {
            let [top, left] = corner;
            assert!(
                left.is_multiple_of(per_chunk::<T>()),
                "a fragment must start at a multiple of 16 bytes in its row"
            );
            if !lines_are_rows && size_of::<T>() != 2 {
                // `ldmatrix` transposes only numbers of two bytes.
                expect_all();
                return Self::from_fn(|row, column| {
                    if IS_LEFT { tile[[top + column, left + row]] } else { tile[[top + row, left + column]] }
                });
            }
            let (line, depth) = Self::start_of(lane() / 8);
            let (down, right) = if lines_are_rows { (line, depth) } else { (depth, line) };
            let mut places = [[0; 2]; BLOCKS];
            #[unroll]
            for (block, place) in places.iter_mut().enumerate() {
                let corner = if lines_are_rows { [top + 16 * block, left] } else { [top, left + 16 * block] };
                *place = tile.place_from(corner, down + lane() % 8, right);
            }
            // Only now, since a failed check ends its lane.
            expect_all();
            Self::from_blocks(|block| {
                // SAFETY: all lanes are here, and each has checked a place whose column starts a chunk.
                let [a, b, c, d] = unsafe { tile.ldmatrix(places[block], !lines_are_rows) };
                [T::rounded(a), T::rounded(b), T::rounded(c), T::rounded(d)]
            })
        }

        pub(crate) fn from_blocks(each: impl Fn(usize) -> [u32; 4]) -> Self {
            let mut words = [[0; 4]; BLOCKS];
            #[unroll]
            for (block, words) in words.iter_mut().enumerate() {
                *words = each(block);
            }
            Self { words, number: PhantomData }
        }

        /// Returns a register's first line in its block, and where its chunk starts along the summed axis.
        fn start_of(register: usize) -> (usize, usize) {
            let (lines, chunk) = if IS_LEFT { (register % 2, register / 2) } else { (register / 2, register % 2) };
            (8 * lines, chunk * per_chunk::<T>())
        }

        fn position(block: usize, register: usize, part: usize) -> (usize, usize) {
            let (line, depth) = Self::start_of(register);
            let (line, depth) = (16 * block + line + lane() / 4, depth + lane() % 4 * per_word::<T>() + part);
            if IS_LEFT { (line, depth) } else { (depth, line) }
        }
    }
}
