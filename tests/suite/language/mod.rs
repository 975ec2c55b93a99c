//! The kernel language means what Rust means. Operands arrive at run time, so that no constant folding hides a fault.

mod crates;
mod faults;
mod generics;
mod parameters;
mod rules;

use kernel_runtime::{Buffer, Call, Device, Element};

/// What one thread of a call leaves in a buffer of `len` zeros.
#[track_caller]
fn output<T: Element>(len: usize, call: impl FnOnce(&mut Buffer<T>) -> Call<'_>) -> Vec<T> {
    try_output(len, call).unwrap()
}

fn try_output<T: Element>(len: usize, call: impl FnOnce(&mut Buffer<T>) -> Call<'_>) -> kernel_runtime::Result<Vec<T>> {
    let dev = Device::best()?;
    let mut out = dev.zeros(len)?;
    call(&mut out).launch(&dev, kernel_runtime::Grid::new(1, 1))?;
    out.to_vec()
}
