//! Flash attention on any tensor cores from sm_80 on. A warp keeps 16 queries and their sums in registers, while the keys
//! and values pass through shared memory.

use kernel_matrix::{Half, Left, Right, Sums, Tile, pipeline};
use kernel_runtime::{Queue, Result, View, ViewMut, prelude::*};

use super::{Mask, seen, share};

#[device]
const THREADS: usize = 256;

/// The queries that one block handles.
#[device]
const QUERIES: usize = THREADS / 32 * 16;

/// The keys that one step handles.
#[device]
const KEYS: usize = 64;

#[device]
struct Stage<T, const SIZE: usize> {
    keys: Tile<T, KEYS, SIZE>,
    values: Tile<T, KEYS, SIZE>,
}

pub(super) fn launch<T: Half>(
    on: &impl Queue,
    [q, k, v]: [View<T, 4>; 3],
    mask: Mask,
    scale: f32,
    out: &mut ViewMut<T, 4>,
) -> Result<()> {
    let [batches, heads, queries, size] = q.shape();
    let call = match size {
        64 => portable_attention::<T, 64, 4>(&q, &k, &v, mask, scale, out, 1),
        _ => portable_attention::<T, 128, 8>(&q, &k, &v, mask, scale, out, 1),
    };
    call.launch(on, Grid::new(batches * heads * queries.div_ceil(QUERIES), THREADS))
}

/// The attention kernel. `BLOCKS` is a sixteenth of the head's `SIZE`, and `stages` has one element.
#[kernel(block = THREADS, math = "fast", arch = ["sm_80"], T = [f16, bf16], (SIZE, BLOCKS) = [(64, 4), (128, 8)])]
fn portable_attention<T: Half, const SIZE: usize, const BLOCKS: usize>(
    q: &Tensor<T, 4>,
    k: &Tensor<T, 4>,
    v: &Tensor<T, 4>,
    mask: Mask,
    scale: f32,
    out: &mut Tensor<T, 4>,
    #[shared] stages: &mut [[Stage<T, SIZE>; 2]],
) {
    let ([batches, heads, queries, _], keys, block) = (q.shape(), k.shape()[2], block_idx().x);
    let down = queries.div_ceil(QUERIES);
    let (batch, head) = (block / down / heads, block / down % heads);
    if batch >= batches {
        return;
    }
    // Under a causal mask the last queries take longest, so they start first.
    let first = (down - 1).saturating_sub(block % down) * QUERIES;
    let own = first + thread_idx().x / 32 * 16;
    let of_q: [Left<T, 1>; BLOCKS] = std::array::from_fn(|i| Left::read(q, [batch, head, own, 16 * i]));

    let mut sums = Sums::<f32, 1, BLOCKS>::splat(0.0);
    // For each of a lane's two rows: the greatest score so far, and the sum of the weights.
    let (mut tops, mut totals) = ([f32::MIN; 2], [0.0; 2]);
    pipeline(
        &mut stages[0],
        seen(mask, first + QUERIES - 1, keys).div_ceil(KEYS),
        |stage, step, copier| {
            copier.copy(&mut stage.keys, k, [batch, head, step * KEYS, 0]);
            copier.copy(&mut stage.values, v, [batch, head, step * KEYS, 0]);
        },
        |stage, step| {
            let mut scores = Sums::<f32, 1, { KEYS / 16 }>::splat(0.0);
            #[unroll]
            for (i, of_q) in of_q.iter().enumerate() {
                scores.add_product(of_q, &Right::load_transposed(&stage.keys, [0, 16 * i]));
            }
            if (step + 1) * KEYS > seen(mask, first, keys) {
                scores.update(|score, row, column| {
                    let within = seen(mask, own + row, keys).saturating_sub(step * KEYS).min(KEYS);
                    if column < within { score } else { f32::NEG_INFINITY }
                });
            }

            let [greatest] = scores.reduce_rows(f32::max);
            let new_tops: [f32; 2] = std::array::from_fn(|row| tops[row].max(greatest[row]));
            let fades: [f32; 2] = std::array::from_fn(|row| ((tops[row] - new_tops[row]) * scale).exp2());
            // One fused step would keep the rounding error of a scaled top, which overflows if scores are huge.
            scores.update_rows([new_tops], |score, top| ((score - top) * scale).exp2());
            let [added] = scores.reduce_rows(|a, b| a + b);
            (tops, totals) = (new_tops, std::array::from_fn(|row| totals[row] * fades[row] + added[row]));

            sums.update_rows([fades], |sum, fade| sum * fade);
            #[unroll]
            for i in 0..KEYS / 16 {
                sums.add_product(&scores.to_left::<T>(i), &Right::load(&stage.values, [16 * i, 0]));
            }
        },
    );
    sums.update_rows([totals.map(share)], |sum, share| sum * share);
    sums.store(out, [batch, head, own, 0], |sum, _, _| T::from_f32(sum));
}
