use kernel_runtime::prelude::*;

#[kernel]
fn order<T: Ord>(values: &mut [T]) {
    values.sort();
}

fn main() {}
