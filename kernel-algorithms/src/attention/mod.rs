//! Scaled dot-product attention, forward: its checks, and the choice of a kernel.

mod plain;
mod portable;

use kernel_matrix::Half;
use kernel_runtime::{Queue, View, ViewMut, device};

use crate::{ArgumentError, Result, error::expect_shape, method::Method};

/// The keys that each query may attend to.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mask {
    /// A query sees every key.
    None,
    /// A query sees the keys whose position is not after its own.
    Causal,
}

/// Sets `out` to `softmax(q × kᵀ / √size) × v`, for each batch and head. `T` is `f16` or `bf16`.
///
/// The axes are batch, head, position and size, with any strides. The scores are never stored. With no keys, it gives zeros.
///
/// # Errors
/// Fails unless `out` has the shape of `q` and `v` that of `k`, those two shapes differ only in their positions, and
/// the size is 64 or 128.
pub fn attention<T: Half>(
    on: &impl Queue,
    q: View<T, 4>,
    k: View<T, 4>,
    v: View<T, 4>,
    mask: Mask,
    out: &mut ViewMut<T, 4>,
) -> Result<()> {
    let [batches, heads, _, size] = q.shape();
    expect_shape("k", k.shape(), [batches, heads, k.shape()[2], size])?;
    expect_shape("v", v.shape(), k.shape())?;
    expect_shape("out", out.shape(), q.shape())?;
    if !matches!(size, 64 | 128) {
        return Err(ArgumentError::HeadSize(size).into());
    }
    if q.shape().contains(&0) {
        return Ok(());
    }
    // For powers of two, which the hardware has.
    let scale = std::f32::consts::LOG2_E / (size as f32).sqrt();
    match Method::of(on.device()) {
        Method::Hopper if kernel_algorithms_hopper::attention::run(on, [q, k, v], mask == Mask::Causal, out)? => Ok(()),
        Method::Hopper | Method::Portable => portable::launch(on, [q, k, v], mask, scale, out),
        Method::Plain => plain::launch(on, [q, k, v], mask, scale, out),
    }
}

/// Returns how many of the keys a query sees.
#[device]
fn seen(mask: Mask, query: usize, keys: usize) -> usize {
    if mask == Mask::Causal { keys.min(query + 1) } else { keys }
}

/// Returns the factor that turns a query's weighted sums into means. Its weights add up to 0 only if there are no keys.
#[device]
fn share(total: f32) -> f32 {
    if total == 0.0 { 0.0 } else { 1.0 / total }
}
