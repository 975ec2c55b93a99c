use kernel_runtime::prelude::*;

#[kernel]
fn first<T: Copy>(values: &mut [T]) {
    values[0] = valeus[1];
}

fn main() {}
