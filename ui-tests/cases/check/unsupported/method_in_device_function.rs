use kernel_runtime::prelude::*;

#[device]
fn order(values: &mut [u32]) {
    values.sort();
}

#[kernel]
fn fill(out: &mut [u32]) {
    order(out);
}

fn main() {}
