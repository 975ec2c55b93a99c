use kernel_runtime::prelude::*;

#[kernel(U = [f32, f64])]
fn double<T: Float>(values: &mut [T]) {
    values[0] = values[0] + values[0];
}

fn main() {}
