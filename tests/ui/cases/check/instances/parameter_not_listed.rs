use kernel_runtime::prelude::*;

#[kernel(T = [f32, f64])]
fn double<T: Float, const N: usize>(values: &mut [T]) {
    values[N] = values[0] + values[0];
}

fn main() {}
