//! Places in shared memory, by the 32-bit addresses that Hopper's instructions take.

use kernel_runtime::device;

#[device]
pub(crate) mod places {
    use kernel_runtime::prelude::*;

    /// The address of a byte in the shared memory of this block, or of another in its cluster.
    #[derive(Clone, Copy)]
    pub struct Shared(pub(crate) u32);

    /// A tile of rows of 128 bytes. Each row's 16-byte chunks are swizzled, so that a column of them lies in different
    /// banks.
    #[derive(Clone, Copy)]
    pub struct Tile(pub(crate) Shared);

    /// A bump allocator over a `#[shared]` slice. Take tiles first, since they need the most alignment.
    pub struct Arena(Shared);

    impl Shared {
        /// Converts a pointer into a shared-memory address.
        ///
        /// # Safety
        /// `place` is in shared memory.
        pub unsafe fn of<T>(place: *mut T) -> Self {
            let address: u64;
            // SAFETY: it only computes.
            unsafe { ptx!("cvta.to.shared.u64 {}, {};", out(reg) address, in(reg) place, options(pure, nomem)) };
            Self(address as u32)
        }

        /// Returns the address that is `bytes` further on.
        #[must_use]
        pub fn after(self, bytes: u32) -> Self {
            Self(self.0.wrapping_add(bytes))
        }

        /// Returns the same address in the cluster's block of this `rank`.
        #[must_use]
        pub fn in_block(self, rank: u32) -> Self {
            let address;
            // SAFETY: it only computes.
            unsafe {
                ptx!("mapa.shared::cluster.u32 {}, {}, {};", out(reg) address, in(reg) self.0, in(reg) rank, options(pure, nomem, sm_90));
            }
            Self(address)
        }

        /// Loads the word at this address.
        ///
        /// # Safety
        /// The address is that of an aligned word, in a block that has started and has not ended.
        pub unsafe fn load(self) -> u32 {
            let word;
            // SAFETY: the caller's promise.
            unsafe { ptx!("ld.shared::cluster.u32 {}, [{}];", out(reg) word, in(reg) self.0, options(sm_90)) };
            word
        }

        /// Stores a word at this address.
        ///
        /// # Safety
        /// The caller meets the conditions of [`load`](Self::load).
        pub unsafe fn store(self, word: u32) {
            // SAFETY: the caller's promise.
            unsafe { ptx!("st.shared::cluster.u32 [{}], {};", in(reg) self.0, in(reg) word, options(sm_90)) };
        }
    }

    impl Tile {
        /// The size of a row in bytes.
        pub const ROW_BYTES: u32 = 128;

        /// Returns the tile that starts `rows` further down, which must be a multiple of 8.
        #[must_use]
        pub fn below(self, rows: u32) -> Self {
            Self(self.0.after(rows * Self::ROW_BYTES))
        }

        /// Returns the swizzled address of one of a row's eight chunks.
        pub fn chunk(self, row: u32, chunk: u32) -> Shared {
            self.0.after(row * Self::ROW_BYTES + (chunk ^ (row % 8)) * 16)
        }

        /// Stores a warp's 16 × 16 halves, which it holds as in [`Sums`](crate::hopper::Sums), from column `16 * part` on.
        ///
        /// # Safety
        /// All lanes call it, the tile has 16 rows, and `part` is less than 4.
        pub unsafe fn store_square(self, part: u32, pairs: [u32; 4]) {
            let lane = warp::lane() as u32;
            let row = self.chunk(lane % 16, 2 * part + lane / 16);
            // SAFETY: the caller's promise.
            unsafe {
                ptx!("stmatrix.sync.aligned.m8n8.x4.shared.b16 [{}], {{{}}};", in(reg) row.0, in(reg) pairs, options(sm_90))
            };
        }
    }

    impl Arena {
        /// The most that aligning the first tile takes, in bytes.
        pub const SLACK: u32 = 1024;

        /// Makes an arena over `memory`.
        ///
        /// # Safety
        /// `memory` is shared, and has room for all that will be taken and for the [slack](Self::SLACK).
        pub unsafe fn new(memory: &mut [u8]) -> Self {
            // SAFETY: the caller's promise.
            let start = unsafe { Shared::of(memory.as_mut_ptr()) };
            Self(Shared((start.0 + (Self::SLACK - 1)) & !(Self::SLACK - 1)))
        }

        /// Takes a tile of this many `rows`, which must be a multiple of 8.
        pub fn tile(&mut self, rows: u32) -> Tile {
            Tile(self.bytes(rows * Tile::ROW_BYTES))
        }

        /// Takes the next `count` bytes.
        pub fn bytes(&mut self, count: u32) -> Shared {
            let start = self.0;
            self.0 = start.after(count);
            start
        }
    }
}
