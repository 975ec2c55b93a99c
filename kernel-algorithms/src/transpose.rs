//! A matrix's transpose, through tiles in shared memory so that both its reads and its writes are coalesced.

use kernel_runtime::{Arg, ArgMut, Call, Queue, Slice, SliceMut, prelude::*};

use crate::{Primitive, Result, error::expect_len, staging::with_input_and_output};

#[device]
const THREADS: usize = 256;

/// Sets `output` to the transpose of the row-major `rows` × `columns` matrix `input`.
///
/// For elements of your own type, use [`transpose!`](crate::transpose!).
///
/// # Errors
/// Fails if a length is not `rows * columns`.
pub fn transpose<T: Primitive>(
    on: &impl Queue,
    shape: [usize; 2],
    input: &(impl Arg<T> + ?Sized),
    output: &mut (impl ArgMut<T> + ?Sized),
) -> Result<()> {
    with_input_and_output(on, input, output, |input, output| {
        let (input, mut output) = (input.cast::<T::Bits>()?, output.cast()?);
        transpose_with::<_, 64>(on, shape, &input, &mut output, |shape, from, to| {
            transpose_tiles::<T::Bits, 64, 65>(shape, from, to)
        })
    })
}

/// [`transpose`](fn@transpose) for any `#[device]` element type of up to 180 bytes:
/// `transpose!(Pixel, &dev, [rows, columns], &input, &mut output)`.
#[macro_export]
macro_rules! transpose {
    ($element:ty, $on:expr, $shape:expr, $input:expr, $output:expr $(,)?) => {
        $crate::__private::transpose_with::<$element, 16>($on, $shape, $input, $output, |shape, from, to| {
            ::kernel_runtime::instantiate!($crate::__private::transpose_tiles::<$element, 16, 17>(shape, from, to))
        })
    };
}

#[doc(hidden)]
pub fn transpose_with<T: Element, const SIDE: usize>(
    on: &impl Queue,
    [rows, columns]: [usize; 2],
    input: &(impl Arg<T> + ?Sized),
    output: &mut (impl ArgMut<T> + ?Sized),
    kernel: impl for<'a> FnOnce([usize; 3], &'a Slice<'_, T>, &'a mut SliceMut<'_, T>) -> Call<'a>,
) -> Result<()> {
    expect_len("input", input.element_count(), rows.saturating_mul(columns))?;
    expect_len("output", output.element_count(), input.element_count())?;
    let down = rows.div_ceil(SIDE);
    let grid = Grid::new(down * columns.div_ceil(SIDE), THREADS);
    with_input_and_output(on, input, output, |input, mut output| {
        kernel([rows, columns, down], &input, &mut output).launch(on, grid)
    })
}

/// Transposes one tile for each block. `shape` ends with the number of tiles down the input. `PITCH` is `SIDE + 1`,
/// which spreads a column over all banks.
#[doc(hidden)]
#[kernel(block = THREADS, T = [u8, u16, u32, u64], (SIDE, PITCH) = [(64, 65)])]
pub fn transpose_tiles<T: Element, const SIDE: usize, const PITCH: usize>(
    shape: [usize; 3],
    input: &[T],
    output: &mut [T],
) {
    let (tile, [rows, columns, down]) = (shared::<[[T; PITCH]; SIDE]>(), shape);
    let (top, left) = (block_idx().x % down * SIDE, block_idx().x / down * SIDE);
    let (x, first, step) = (thread_idx().x % SIDE, thread_idx().x / SIDE, THREADS / SIDE);
    // Clamped loads need no branches, so all are in flight at once.
    #[unroll]
    for round in 0..SIDE / step {
        let y = first + round * step;
        tile[y][x] = input[(top + y).min(rows - 1) * columns + (left + x).min(columns - 1)];
    }
    sync_threads();
    #[unroll]
    for round in 0..SIDE / step {
        let y = first + round * step;
        let element = tile[x][y];
        if (left + y < columns) & (top + x < rows) {
            output[(left + y) * rows + (top + x)] = element;
        }
    }
}
