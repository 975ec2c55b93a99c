use kernel_runtime::prelude::*;

#[device]
fn shift(values: &mut [u32]) {
    values[0] = values.to_vec()[1];
}

#[kernel]
fn fill(out: &mut [u32]) {
    shift(out);
}

fn main() {}
