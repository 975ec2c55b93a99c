//! Attention for a device without tensor cores, with a thread for each query.

use kernel_matrix::Half;
use kernel_runtime::{Queue, Result, View, ViewMut, prelude::*};

use super::{Mask, seen, share};

#[device]
const THREADS: usize = 64;

#[device]
const LARGEST_HEAD: usize = 128;

pub(super) fn launch<T: Half>(
    on: &impl Queue,
    [q, k, v]: [View<T, 4>; 3],
    mask: Mask,
    scale: f32,
    out: &mut ViewMut<T, 4>,
) -> Result<()> {
    let [batches, heads, queries, _] = q.shape();
    let grid = Grid::new((batches * heads * queries).div_ceil(THREADS), THREADS);
    plain_attention::<T>(&q, &k, &v, mask, scale, out).launch(on, grid)
}

/// Computes one query's output with an online softmax, which rescales the sums whenever the greatest score grows.
#[kernel(block = THREADS, T = [f16, bf16])]
#[allow(clippy::needless_range_loop, reason = "the index is the tensors' too")]
fn plain_attention<T: Half>(
    q: &Tensor<T, 4>,
    k: &Tensor<T, 4>,
    v: &Tensor<T, 4>,
    mask: Mask,
    scale: f32,
    out: &mut Tensor<T, 4>,
) {
    let ([batches, heads, queries, size], index) = (q.shape(), global_idx().x);
    let (batch, head, query) = (index / queries / heads, index / queries % heads, index % queries);
    if batch >= batches || size > LARGEST_HEAD {
        return;
    }
    let (mut top, mut total, mut sums) = (f32::MIN, 0.0, [0.0; LARGEST_HEAD]);
    for key in 0..seen(mask, query, k.shape()[2]) {
        let mut score = 0.0;
        for i in 0..size {
            score += q[[batch, head, query, i]].to_f32() * k[[batch, head, key, i]].to_f32();
        }
        let new_top = top.max(score);
        let (fade, weight) = (((top - new_top) * scale).exp2(), ((score - new_top) * scale).exp2());
        (top, total) = (new_top, total * fade + weight);
        for i in 0..size {
            sums[i] = sums[i] * fade + weight * v[[batch, head, key, i]].to_f32();
        }
    }
    for i in 0..size {
        out[[batch, head, query, i]] = T::from_f32(sums[i] * share(total));
    }
}
