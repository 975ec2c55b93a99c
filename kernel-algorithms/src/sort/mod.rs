//! A stable radix sort, from the lowest byte to the highest.

mod kernels;
mod tile;

use kernel_runtime::{Arg, ArgMut, Buffer, Call, Element, Grid, Queue, Slice, SliceMut};

pub use self::kernels::gather;
use self::{
    kernels::{COUNTED_EACH, COUNTING_THREADS},
    tile::parts::{DIGITS, Flips, Pass, THREADS, WINDOW, items},
};
use crate::{
    Primitive, Result,
    error::expect_len,
    staging::{copy_of, with_input_and_output, with_output},
};

/// Sorts in ascending order. Floats order as by `total_cmp`.
///
/// # Errors
/// Fails if the device has no room for a second copy.
pub fn sort<K: Primitive>(on: &impl Queue, keys: &mut (impl ArgMut<K> + ?Sized)) -> Result<()> {
    with_output(on, keys, |keys| run::<K>(on, Column { input: None, output: keys.cast()? }, None))
}

/// Sorts as [`sort`] does, but into `sorted`, and leaves `keys` as they are.
///
/// # Errors
/// Fails where [`sort`] does, and if the lengths differ.
pub fn sort_into<K: Primitive>(
    on: &impl Queue,
    keys: &(impl Arg<K> + ?Sized),
    sorted: &mut (impl ArgMut<K> + ?Sized),
) -> Result<()> {
    expect_len("sorted", sorted.element_count(), keys.element_count())?;
    with_input_and_output(on, keys, sorted, |keys, sorted| run::<K>(on, Column::apart(keys, sorted)?, None))
}

/// Sorts as [`sort`] does, and moves each value with its key. Values with equal keys keep their order.
///
/// For values of your own type, use [`sort_pairs!`](crate::sort_pairs!).
///
/// # Errors
/// Fails where [`sort`] does, and if the lengths differ.
pub fn sort_pairs<K: Primitive, V: Primitive>(
    on: &impl Queue,
    keys: &mut (impl ArgMut<K> + ?Sized),
    values: &mut (impl ArgMut<V> + ?Sized),
) -> Result<()> {
    expect_len("values", values.element_count(), keys.element_count())?;
    with_output(on, values, |values| {
        if size_of::<V>() < size_of::<u32>() {
            return sort_and_gather(on, keys, &mut values.cast::<V::Bits>()?, |from, at, to| gather(from, at, to));
        }
        let values = Column { input: None, output: values.cast()? };
        with_output(on, keys, |keys| run::<K>(on, Column { input: None, output: keys.cast()? }, Some(values)))
    })
}

/// Sorts as [`sort_pairs`](fn@sort_pairs) does, but into `sorted` and `moved`, and leaves `keys` and `values` as they
/// are.
///
/// # Errors
/// Fails where [`sort_pairs`](fn@sort_pairs) does.
pub fn sort_pairs_into<K: Primitive, V: Primitive>(
    on: &impl Queue,
    keys: &(impl Arg<K> + ?Sized),
    values: &(impl Arg<V> + ?Sized),
    sorted: &mut (impl ArgMut<K> + ?Sized),
    moved: &mut (impl ArgMut<V> + ?Sized),
) -> Result<()> {
    let len = keys.element_count();
    expect_len("values", values.element_count(), len)?;
    expect_len("sorted", sorted.element_count(), len)?;
    expect_len("moved", moved.element_count(), len)?;
    with_input_and_output(on, keys, sorted, |keys, mut sorted| {
        with_input_and_output(on, values, moved, |values, mut moved| {
            if size_of::<V>() < size_of::<u32>() {
                on.copy(&mut sorted, &keys)?;
                on.copy(&mut moved, &values)?;
                return sort_pairs(on, &mut sorted, &mut moved);
            }
            run::<K>(on, Column::apart(keys, sorted)?, Some(Column::apart(values, moved)?))
        })
    })
}

/// [`sort_pairs`](fn@sort_pairs) for values of any `#[device]` element type: `sort_pairs!(Particle, &dev, &mut keys, &mut particles)`.
#[macro_export]
macro_rules! sort_pairs {
    ($value:ty, $on:expr, $keys:expr, $values:expr $(,)?) => {
        $crate::__private::sort_and_gather::<_, $value>($on, $keys, $values, |from, at, to| {
            ::kernel_runtime::instantiate!($crate::__private::gather::<$value>(from, at, to))
        })
    };
}

/// Sorts the values' positions, so that each value moves only once, whatever its size.
#[doc(hidden)]
pub fn sort_and_gather<K: Primitive, V: Element>(
    on: &impl Queue,
    keys: &mut (impl ArgMut<K> + ?Sized),
    values: &mut (impl ArgMut<V> + ?Sized),
    gather: impl for<'a> FnOnce(&'a Buffer<V>, &'a Buffer<u32>, &'a mut SliceMut<'_, V>) -> Call<'a>,
) -> Result<()> {
    let len = keys.element_count();
    expect_len("values", values.element_count(), len)?;
    let width = if u32::try_from(len).is_ok() { 1 } else { 2 };
    let (mut positions, unsorted) = (on.scratch(len * width)?, copy_of(on, values)?);
    kernels::fill_positions(width, &mut positions).launch(on, len * width)?;
    let column = Column { input: None, output: positions.slice_mut(..) };
    with_output(on, keys, |keys| run::<K>(on, Column { input: None, output: keys.cast()? }, Some(column)))?;
    with_output(on, values, |mut values| gather(&unsorted, &positions, &mut values).launch(on, len))
}

/// The input and output of a sort's keys, or of its values.
struct Column<'a, T> {
    /// The unsorted elements, or `None` to sort `output` in place.
    input: Option<Slice<'a, T>>,
    output: SliceMut<'a, T>,
}

impl<'a, T: Element> Column<'a, T> {
    fn apart<U: Element>(input: Slice<'a, U>, output: SliceMut<'a, U>) -> Result<Self> {
        Ok(Self { input: Some(input.cast()?), output: output.cast()? })
    }
}

/// A column that goes back and forth between its output and a spare buffer, and ends in the output.
struct DoubleBuffer<'a, T> {
    column: Column<'a, T>,
    spare: Buffer<T>,
    passes_left: usize,
}

impl<'a, T: Element> DoubleBuffer<'a, T> {
    fn new(on: &impl Queue, column: Column<'a, T>, passes: usize) -> Result<Self> {
        let starts_in_spare = column.input.is_none() && passes % 2 == 1;
        let spare = if starts_in_spare { copy_of(on, &column.output)? } else { on.scratch(column.output.len())? };
        Ok(Self { column, spare, passes_left: passes })
    }

    /// Returns the slices that the next pass reads and writes.
    fn advance(&mut self) -> (Slice<'_, T>, SliceMut<'_, T>) {
        self.passes_left -= 1;
        let (from, to) = if self.passes_left.is_multiple_of(2) {
            (self.spare.slice(..), self.column.output.slice_mut(..))
        } else {
            (self.column.output.slice(..), self.spare.slice_mut(..))
        };
        (self.column.input.take().unwrap_or(from), to)
    }
}

fn run<K: Primitive>(on: &impl Queue, keys: Column<'_, K::Bits>, values: Option<Column<'_, u32>>) -> Result<()> {
    let (len, passes) = (keys.output.len(), size_of::<K>());
    if len == 0 {
        return Ok(());
    }
    let tiles = len.div_ceil(THREADS * items::<K::Bits>());
    // The last word counts the tickets.
    let mut state = on.zeros::<u64>((WINDOW + tiles) * DIGITS + 1)?;
    let mut keys = DoubleBuffer::new(on, keys, passes)?;
    let mut values = values.map(|values| DoubleBuffer::new(on, values, passes)).transpose()?;
    let [if_clear, if_set] = K::FLIPS;
    for number in 0..passes {
        let (from, mut to) = keys.advance();
        if number == 0 {
            let count = kernels::count_digits::<K::Bits>(&from, Flips(K::FLIPS), &mut state);
            let resident = count.kernel().occupancy(on.device(), COUNTING_THREADS, 0)?.resident_blocks;
            let blocks = len.div_ceil(COUNTING_THREADS * COUNTED_EACH).min(resident).max(len.div_ceil(1 << 31));
            count.launch(on, Grid::new(blocks, COUNTING_THREADS))?;
        }
        let pass = Pass {
            number: number as u32,
            on_load: (number == 0 && if_set != 0).then_some(Flips([if_clear, if_set])),
            // Encoding has flipped the top bit.
            on_store: (number + 1 == passes && if_set != 0).then_some(Flips([if_set, if_clear])),
        };
        let grid = Grid::new(tiles, THREADS);
        match values.as_mut().map(DoubleBuffer::advance) {
            None => kernels::sweep_keys::<K::Bits>(pass, &from, &mut state, &mut to).launch(on, grid)?,
            Some((values, mut moved)) if values.len() == len => {
                kernels::sweep_pairs::<K::Bits, 1>(pass, &from, &values, &mut state, &mut to, &mut moved)
                    .launch(on, grid)?;
            }
            Some((values, mut moved)) => {
                kernels::sweep_pairs::<K::Bits, 2>(pass, &from, &values, &mut state, &mut to, &mut moved)
                    .launch(on, grid)?;
            }
        }
    }
    Ok(())
}
