use kernel_runtime::prelude::*;

#[kernel]
fn double<T: Float>(values: &mut [T]) {
    values[0] = values[0] + values[0];
}

fn run(buffer: &mut Buffer<f32>) {
    let _ = instantiate!(double(buffer));
}

fn main() {}
