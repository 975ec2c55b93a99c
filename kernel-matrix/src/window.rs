//! A matrix in a tensor: its last two axes, from a corner on. It may reach past their ends.

use kernel_runtime::device;

#[device]
pub(crate) mod windows {
    use kernel_runtime::prelude::*;

    use crate::operand::operands::{Operand, zero};

    pub(crate) fn moved<const N: usize>(mut corner: [usize; N], row: usize, column: usize) -> [usize; N] {
        corner[N - 2] += row;
        corner[N - 1] += column;
        corner
    }

    /// Returns whether `index` is within the last two axes of `shape`. Indexing still checks the other axes.
    pub(crate) fn is_within<const N: usize>(shape: [usize; N], index: [usize; N]) -> bool {
        (index[N - 2] < shape[N - 2]) & (index[N - 1] < shape[N - 1])
    }

    pub(crate) fn element_or_zero<T: Operand, const N: usize>(tensor: &Tensor<T, N>, index: [usize; N]) -> T {
        if is_within(tensor.shape(), index) { tensor[index] } else { zero() }
    }
}
