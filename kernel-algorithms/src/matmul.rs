//! The product of two `f32` matrices, with a tile of it in each block's registers.

use kernel_runtime::{Arg, ArgMut, Queue, prelude::*};

use self::tiles::{DEPTH, Operands, SIDE, Stage, THREADS};
use crate::{
    Result,
    error::expect_len,
    quads::quad::{Floats, Quad},
    staging::{with_input, with_input_and_output},
};

/// Sets the `m` × `n` matrix `c` to the product of the `m` × `k` matrix `a` and the `k` × `n` matrix `b`.
///
/// All are row-major. Each sum is in the order of `k`, in full precision.
///
/// # Errors
/// Fails if a length is not that of its shape.
pub fn matmul(
    on: &impl Queue,
    [m, k, n]: [usize; 3],
    a: &(impl Arg<f32> + ?Sized),
    b: &(impl Arg<f32> + ?Sized),
    c: &mut (impl ArgMut<f32> + ?Sized),
) -> Result<()> {
    expect_len("a", a.element_count(), m.saturating_mul(k))?;
    expect_len("b", b.element_count(), k.saturating_mul(n))?;
    expect_len("c", c.element_count(), m.saturating_mul(n))?;
    let (across, steps) = (n.div_ceil(SIDE), k.div_ceil(DEPTH));
    let grid = Grid::new(m.div_ceil(SIDE) * across, THREADS);
    with_input(on, a, |a| {
        with_input_and_output(on, b, c, |b, mut c| {
            if k == 0 {
                return on.fill(&mut c, 0.0);
            }
            if k.is_multiple_of(4)
                && n.is_multiple_of(4)
                && let (Ok(a), Ok(b), Ok(mut c)) = (a.cast(), b.cast(), c.slice_mut(..).cast())
            {
                return multiply::<Quad>([m, k / 4, n / 4], k, steps, across, &a, &b, &mut c).launch(on, grid);
            }
            multiply::<f32>([m, k, n], k, steps, across, &a, &b, &mut c).launch(on, grid)
        })
    })
}

/// The product kernel. The last two sizes of `shape` count `F`s, and `depth` is `k` in numbers.
#[kernel(block = THREADS, min_blocks = 2, F = [f32, Quad])]
#[allow(clippy::needless_range_loop, reason = "the prover bounds a range's counter, but not an array iterator's")]
fn multiply<F: Floats + Element>(
    shape: [usize; 3],
    depth: usize,
    steps: usize,
    across: usize,
    a: &[F],
    b: &[F],
    c: &mut [F],
) {
    let [m, k, n] = shape;
    let (stages, t, per_quad) = (shared::<[Stage; 2]>(), thread_idx().x, 4 / F::LEN);
    let (top, left) = (block_idx().x / across * SIDE, block_idx().x % across * (SIDE / 4));
    let fetch = |start: usize| {
        (
            [0, 64].map(|down| tiles::read(a, [m, k], top + t / 2 + down, start / F::LEN + t % 2 * per_quad)),
            [0, 4].map(|down| tiles::read(b, [depth, n], start + t / 32 + down, (left + t % 32) * per_quad)),
        )
    };
    // The first step is the short one, so that no other needs zeros.
    let (first, (of_a, of_b)) = ((depth - 1) % DEPTH + 1, fetch(0));
    let within = |layer: usize, number: f32| if layer < first { number } else { 0.0 };
    stages[0].fill((
        of_a.map(|quad| Quad::from_fn(|i| within(t % 2 * 4 + i, quad.0[i]))),
        std::array::from_fn(|half| Quad::from_fn(|i| within(t / 32 + half * 4, of_b[half].0[i]))),
    ));
    sync_threads();

    let mut sums = [[0.0; 8]; 16];
    let mut operands: Operands = stages[0].operands(0);
    let mut fetched = fetch(first);
    #[unroll(1)]
    for step in 0..steps {
        // Every load is issued a turn ahead of its use: from global memory a step, and from shared memory a layer.
        #[unroll]
        for layer in 1..DEPTH + 1 {
            if layer == DEPTH {
                stages[(step + 1) % 2].fill(fetched);
                fetched = fetch(first + (step + 1) * DEPTH);
                sync_threads();
            }
            let next = stages[(step + layer / DEPTH) % 2].operands(layer % DEPTH);
            operands.add_to(&mut sums);
            operands = next;
        }
    }

    let (down, right) = tiles::corner();
    #[unroll]
    for i in 0..16 {
        let row = top + (down + i / 4 * 4) * 4 + i % 4;
        #[unroll]
        for j in 0..2 * per_quad {
            let column = (left + right + j / per_quad * 8) * per_quad + j % per_quad;
            if column < n
                && let Some(slot) = c.get_mut(row * n + column)
            {
                *slot = F::from_fn(|lane| sums[i][j * F::LEN + lane]);
            }
        }
    }
}

#[device]
mod tiles {
    use kernel_runtime::prelude::*;

    use crate::quads::quad::{Floats, Quad};

    pub(super) const THREADS: usize = 128;
    pub(super) const SIDE: usize = 128;
    pub(super) const DEPTH: usize = 8;

    /// The tiles of both factors for one step along `k`. `a` is transposed, and its padding spreads those stores over
    /// all banks.
    pub(super) struct Stage {
        pub(super) a: [[Quad; SIDE / 4 + 1]; DEPTH],
        pub(super) b: [[Quad; SIDE / 4]; DEPTH],
    }

    /// The numbers that a thread multiplies for one index along `k`.
    #[derive(Clone, Copy)]
    pub(super) struct Operands {
        a: [Quad; 4],
        b: [Quad; 2],
    }

    /// Reads four numbers of a row. Each index is clamped to the matrix, which needs no branch.
    pub(super) fn read<F: Floats>(matrix: &[F], shape: [usize; 2], row: usize, column: usize) -> Quad {
        let start = row.min(shape[0] - 1) * shape[1];
        Quad::from_fn(|i| matrix[start + (column + i / F::LEN).min(shape[1] - 1)].at(i % F::LEN))
    }

    /// Returns this thread's first row and column in the tile, in quads. A warp covers 64 × 64, in 4 × 8 lanes.
    ///
    /// Lanes 1 apart share their columns, and lanes 2 apart their rows, which halves the time of a 16-byte load.
    pub(super) fn corner() -> (usize, usize) {
        let t = thread_idx().x;
        (t / 64 * 16 + t / 16 % 2 * 2 + t % 2, t / 32 % 2 * 16 + t / 2 % 8)
    }

    impl Stage {
        pub(super) fn fill(&mut self, (a, b): ([Quad; 2], [Quad; 2])) {
            let t = thread_idx().x;
            #[unroll]
            for half in 0..2 {
                (0..4).for_each(|i| self.a[t % 2 * 4 + i][t / 8 + half * 16].0[t / 2 % 4] = a[half].0[i]);
                self.b[t / 32 + half * 4][t % 32] = b[half];
            }
        }

        pub(super) fn operands(&self, layer: usize) -> Operands {
            let (down, right) = corner();
            Operands {
                a: std::array::from_fn(|i| self.a[layer][down + 4 * i]),
                b: std::array::from_fn(|j| self.b[layer][right + 8 * j]),
            }
        }
    }

    impl Operands {
        pub(super) fn add_to(self, sums: &mut [[f32; 8]; 16]) {
            #[unroll]
            for (i, sums) in sums.iter_mut().enumerate() {
                #[unroll]
                for turn in 0..8 {
                    // Back and forth, so that each product shares an operand with the one before.
                    let j = if i % 2 == 0 { turn } else { 7 - turn };
                    sums[j] += self.a[i / 4].0[i % 4] * self.b[j / 4].0[j % 4];
                }
            }
        }
    }
}
