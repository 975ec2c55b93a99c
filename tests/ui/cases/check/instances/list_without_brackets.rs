use kernel_runtime::prelude::*;

#[kernel(T = f32)]
fn double<T: Float>(values: &mut [T]) {
    values[0] = values[0] + values[0];
}

fn main() {}
