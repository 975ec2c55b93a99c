use kernel_runtime::prelude::*;

#[kernel]
fn double<T: Float>(values: &mut [T]) {
    values[0] = values[0] + values[0];
}

fn run<T: Float>(buffer: &mut Buffer<T>) {
    let _ = instantiate!(double::<T>(buffer));
}

fn main() {}
