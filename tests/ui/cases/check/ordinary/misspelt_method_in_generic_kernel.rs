use kernel_runtime::prelude::*;

#[kernel]
fn first<T: Copy>(values: &mut [T]) {
    values[0] = values[values.lenght() - 1];
}

fn main() {}
