use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let mut values = Vec::new();
    values.push(1);
    out[0] = values[0];
}

fn main() {}
