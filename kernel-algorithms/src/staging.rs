//! Turns arguments into slices of device memory, which can be cut and cast. Host memory is copied there, and back.

use kernel_runtime::{Arg, ArgMut, Buffer, Element, Queue, Slice, SliceMut};

use crate::Result;

pub(crate) fn with_input<T: Element>(
    on: &impl Queue,
    input: &(impl Arg<T> + ?Sized),
    work: impl FnOnce(Slice<'_, T>) -> Result<()>,
) -> Result<()> {
    match input.is_on_device() {
        true => input.with_slice(work)?,
        false => work(copy_of(on, input)?.slice(..)),
    }
}

pub(crate) fn with_output<T: Element>(
    on: &impl Queue,
    output: &mut (impl ArgMut<T> + ?Sized),
    work: impl FnOnce(SliceMut<'_, T>) -> Result<()>,
) -> Result<()> {
    if output.is_on_device() {
        return output.with_slice_mut(work)?;
    }
    let mut copy = copy_of(on, output)?;
    work(copy.slice_mut(..))?;
    on.copy(output, &copy)
}

pub(crate) fn with_input_and_output<T: Element, U: Element>(
    on: &impl Queue,
    input: &(impl Arg<T> + ?Sized),
    output: &mut (impl ArgMut<U> + ?Sized),
    work: impl FnOnce(Slice<'_, T>, SliceMut<'_, U>) -> Result<()>,
) -> Result<()> {
    with_input(on, input, |input| with_output(on, output, |output| work(input, output)))
}

pub(crate) fn copy_of<T: Element>(on: &impl Queue, values: &(impl Arg<T> + ?Sized)) -> Result<Buffer<T>> {
    let mut copy = on.scratch(values.element_count())?;
    on.copy(&mut copy, values)?;
    Ok(copy)
}
