use kernel_runtime::prelude::*;

#[kernel(T = [f32, f64])]
fn double<T: Copy>(values: &mut [T]) {
    values[0] = values[0] + values[0];
}

fn main() {}
