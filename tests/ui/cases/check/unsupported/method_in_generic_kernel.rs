use kernel_runtime::prelude::*;

#[kernel]
fn shift<T: Copy>(values: &mut [T]) {
    values[0] = values.to_vec()[1];
}

fn main() {}
