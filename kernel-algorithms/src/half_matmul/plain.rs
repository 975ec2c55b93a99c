//! The product for a device without tensor cores, with a thread for each element.

use kernel_matrix::{Epilogue, Half, Identity};
use kernel_runtime::prelude::*;

#[device]
pub(super) const THREADS: usize = 256;

#[doc(hidden)]
#[kernel(block = THREADS, T = [f16, bf16], E = [Identity])]
pub fn plain_product<T: Half, E: Epilogue>(
    a: &Tensor<T, 2>,
    b: &Tensor<T, 2>,
    bias: &[T],
    epilogue: E,
    c: &mut Tensor<T, 2>,
) {
    let [m, n] = c.shape();
    let (row, column) = (global_idx().x / n, global_idx().x % n);
    if row < m {
        let mut sum = bias.get(column).map_or(0.0, |bias| bias.to_f32());
        for layer in 0..a.shape()[1] {
            sum += a[[row, layer]].to_f32() * b[[layer, column]].to_f32();
        }
        c[[row, column]] = T::from_f32(epilogue.apply(sum, row, column));
    }
}
