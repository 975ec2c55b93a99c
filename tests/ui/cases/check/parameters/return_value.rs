use kernel_runtime::prelude::*;

#[kernel]
fn first(values: &[u32]) -> u32 {
    values[0]
}

fn main() {}
