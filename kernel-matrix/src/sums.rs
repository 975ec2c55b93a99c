//! The sums of a product, spread over the registers of 32 lanes as `mma.sync` leaves them.
//!
//! A block of 16 × 16 is a left and a right half. In each, lane `l` has two neighbours from column `l % 4 * 2` on, in row
//! `l / 4` and then in the row eight below it.

use kernel_runtime::device;

#[device]
pub(crate) mod accumulators {
    use kernel_runtime::{prelude::*, target};

    use crate::{
        factor::factors::{Left, Right},
        half::halves::{Half, pack},
        lanes::team::{expect_all, from_lane, lane},
        operand::operands::{Operand, part_of, per_word},
        window::windows::{is_within, moved},
    };

    /// One lane's fragment of the accumulators: a matrix with `16 * DOWN` rows and `16 * ACROSS` columns.
    #[derive(Clone, Copy)]
    pub struct Sums<S, const DOWN: usize, const ACROSS: usize> {
        blocks: [[[[S; 4]; 2]; ACROSS]; DOWN],
    }

    impl<S: Copy, const DOWN: usize, const ACROSS: usize> Sums<S, DOWN, ACROSS> {
        /// Returns a matrix with `value` in every element.
        pub fn splat(value: S) -> Self {
            Self { blocks: [[[[value; 4]; 2]; ACROSS]; DOWN] }
        }

        /// Adds the product of two factors.
        ///
        /// # Panics
        /// Panics if a lane is missing.
        pub fn add_product<T: Operand<Sum = S>>(&mut self, left: &Left<T, DOWN>, right: &Right<T, ACROSS>) {
            expect_all();
            if target::sm() < 80 {
                return self.add_by_shuffles(left, right);
            }
            #[unroll]
            for down in 0..DOWN {
                #[unroll]
                for across in 0..ACROSS {
                    let ([first, second], [b0, b1, b2, b3]) = (self.blocks[down][across], right.words[across]);
                    let a = left.words[down];
                    // SAFETY: the target has it, and all lanes are here.
                    self.blocks[down][across] = unsafe { [T::mma(first, a, [b0, b1]), T::mma(second, a, [b2, b3])] };
                }
            }
        }

        /// Emulates `mma.sync`. Four neighbouring lanes hold a line of a factor between them, and each gives its words
        /// in turn.
        fn add_by_shuffles<T: Operand<Sum = S>>(&mut self, left: &Left<T, DOWN>, right: &Right<T, ACROSS>) {
            #[unroll(1)]
            for member in 0..4 {
                let rows = left.words.map(|block| block.map(|word| from_lane(word, lane() / 4 * 4 + member)));
                for odd in 0..2 {
                    let holder = (lane() % 4 * 2 + odd) * 4 + member;
                    for across in 0..ACROSS {
                        let columns = right.words[across].map(|word| from_lane(word, holder));
                        for (blocks, rows) in self.blocks.iter_mut().zip(&rows) {
                            for index in 0..8 {
                                let (half, lower, chunk) = (index / 4, index / 2 % 2, index % 2);
                                let sum = &mut blocks[across][half][2 * lower + odd];
                                let (a, b) = (rows[2 * chunk + lower], columns[2 * half + chunk]);
                                for part in 0..per_word::<T>() {
                                    *sum = T::add_product(*sum, part_of(a, part), part_of(b, part));
                                }
                            }
                        }
                    }
                }
            }
        }

        /// Calls `each` with every element that this lane holds, and its row and column.
        pub fn for_each(&self, mut each: impl FnMut(S, usize, usize)) {
            Self::for_each_slot(|down, across, half, slot| {
                let (row, column) = position(down, across, half, slot);
                each(self.blocks[down][across][half][slot], row, column);
            });
        }

        /// Replaces every element that this lane holds by what `each` makes of it, its row and its column.
        pub fn update(&mut self, mut each: impl FnMut(S, usize, usize) -> S) {
            Self::for_each_slot(|down, across, half, slot| {
                let (value, (row, column)) =
                    (&mut self.blocks[down][across][half][slot], position(down, across, half, slot));
                *value = each(*value, row, column);
            });
        }

        /// Combines the elements of each of this lane's rows, which are two in each 16. The whole warp calls it.
        ///
        /// `op` must be associative and commute.
        pub fn reduce_rows(&self, op: impl Fn(S, S) -> S) -> [[S; 2]; DOWN] {
            let mut totals = [[self.blocks[0][0][0][0]; 2]; DOWN];
            Self::for_each_slot(|down, across, half, slot| {
                let (total, value) = (&mut totals[down][slot / 2], self.blocks[down][across][half][slot]);
                *total = if (across == 0) & (half == 0) & (slot % 2 == 0) { value } else { op(*total, value) };
            });
            #[unroll]
            for row in 0..2 * DOWN {
                let total = &mut totals[row / 2][row % 2];
                *total = op(*total, warp::shuffle_xor(*total, 1));
                *total = op(*total, warp::shuffle_xor(*total, 2));
            }
            totals
        }

        /// Replaces each element by what `each` makes of it and its row's value, in the order of
        /// [`reduce_rows`](Self::reduce_rows).
        pub fn update_rows<R: Copy>(&mut self, rows: [[R; 2]; DOWN], each: impl Fn(S, R) -> S) {
            Self::for_each_slot(|down, across, half, slot| {
                let value = &mut self.blocks[down][across][half][slot];
                *value = each(*value, rows[down][slot / 2]);
            });
        }

        /// Writes what `convert` makes of each element to a tensor's last two axes, from `corner` on. Those past their
        /// ends are left out. `convert` gets the row and column in the tensor.
        pub fn store<U, const N: usize>(
            &self,
            tensor: &mut Tensor<U, N>,
            corner: [usize; N],
            convert: impl Fn(S, usize, usize) -> U,
        ) {
            self.for_each(|value, row, column| {
                let index = moved(corner, row, column);
                if is_within(tensor.shape(), index) {
                    tensor[index] = convert(value, index[N - 2], index[N - 1]);
                }
            });
        }

        fn for_each_slot(mut each: impl FnMut(usize, usize, usize, usize)) {
            #[unroll]
            for down in 0..DOWN {
                #[unroll]
                for across in 0..ACROSS {
                    #[unroll]
                    for index in 0..8 {
                        each(down, across, index / 4, index % 4);
                    }
                }
            }
        }
    }

    impl<const DOWN: usize, const ACROSS: usize> Sums<f32, DOWN, ACROSS> {
        /// Rounds the 16 columns from `16 * block` on, for another product. No number leaves its lane.
        pub fn to_left<T: Half>(self, block: usize) -> Left<T, DOWN> {
            Left::<T, DOWN>::from_blocks(|down| {
                let [a, b] = self.blocks[down][block];
                [pack::<T>(a[0], a[1]), pack::<T>(a[2], a[3]), pack::<T>(b[0], b[1]), pack::<T>(b[2], b[3])]
            })
        }
    }

    fn position(down: usize, across: usize, half: usize, slot: usize) -> (usize, usize) {
        (16 * down + 8 * (slot / 2) + lane() / 4, 16 * across + 8 * half + slot % 2 + lane() % 4 * 2)
    }
}
