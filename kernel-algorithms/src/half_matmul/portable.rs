//! The product on any tensor cores from sm_80 on. A block makes 128 × 128 elements, and each of its warps a quarter.
//!
//! Tiles are square, so one holds a factor as memory does in either layout, and one kernel serves all four.

use kernel_matrix::{Epilogue, Factor, Half, Identity, Sums, Tile, pipeline};
use kernel_runtime::prelude::*;

#[device]
const THREADS: usize = 128;

#[device]
const SIDE: usize = 64;

/// The rows of blocks that consecutive blocks go down before they go across, so that they share what L2 holds.
#[device]
const BAND: usize = 8;

/// One pipeline stage, which has two tiles of each factor.
#[device]
pub(crate) struct Stage<T> {
    a: [Tile<T, SIDE, SIDE>; 2],
    b: [Tile<T, SIDE, SIDE>; 2],
}

pub(super) fn grid([m, n]: [usize; 2]) -> Grid {
    Grid::new(m.div_ceil(2 * SIDE).next_multiple_of(BAND) * n.div_ceil(2 * SIDE), THREADS)
}

/// The product kernel. A factor that is marked in `transposed` is passed as its transpose. `stages` has one element.
#[doc(hidden)]
#[kernel(block = THREADS, min_blocks = 2, arch = ["sm_80"], T = [f16, bf16], E = [Identity])]
pub fn portable_product<T: Half, E: Epilogue>(
    a: &Tensor<T, 2>,
    b: &Tensor<T, 2>,
    transposed: [bool; 2],
    bias: &[T],
    epilogue: E,
    c: &mut Tensor<T, 2>,
    #[shared] stages: &mut [[Stage<T>; 2]],
) {
    let ([m, n], block) = (c.shape(), block_idx().x);
    let across = n.div_ceil(2 * SIDE);
    let (top, left) = ((block / BAND / across * BAND + block % BAND) * 2 * SIDE, block / BAND % across * 2 * SIDE);
    if top >= m {
        return;
    }
    let (lower, further) = (thread_idx().x / 64, thread_idx().x / 32 % 2);
    let corner = [top + lower * SIDE, left + further * SIDE];
    let mut sums = Sums::<f32, 4, 4>::splat(0.0);
    if !bias.is_empty() {
        // Without a branch for each, the rows share their loads.
        sums.update(|_, _, column| bias[(corner[1] + column).min(bias.len() - 1)].to_f32());
    }
    pipeline(
        &mut stages[0],
        a.shape()[usize::from(!transposed[0])].div_ceil(SIDE),
        |stage, step, copier| {
            #[unroll]
            for (half, (of_a, of_b)) in stage.a.iter_mut().zip(&mut stage.b).enumerate() {
                copier.copy(of_a, a, stored(transposed[0], top + half * SIDE, step * SIDE));
                copier.copy(of_b, b, stored(transposed[1], step * SIDE, left + half * SIDE));
            }
        },
        |stage, _| {
            #[unroll]
            for layer in 0..SIDE / 16 {
                let of_a = load(&stage.a[lower], transposed[0], 0, 16 * layer);
                let of_b = load(&stage.b[further], transposed[1], 16 * layer, 0);
                sums.add_product::<T>(&of_a, &of_b);
            }
        },
    );
    sums.store(c, corner, |sum, row, column| T::from_f32(epilogue.apply(sum, row, column)));
}

#[device]
fn stored(is_transposed: bool, row: usize, column: usize) -> [usize; 2] {
    if is_transposed { [column, row] } else { [row, column] }
}

#[device]
fn load<T: Half, const IS_LEFT: bool>(
    tile: &Tile<T, SIDE, SIDE>,
    is_transposed: bool,
    row: usize,
    column: usize,
) -> Factor<T, IS_LEFT, 4> {
    if is_transposed { Factor::load_transposed(tile, [column, row]) } else { Factor::load(tile, [row, column]) }
}
