use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let value: u32;
    if out[1] > 0 {
        value = 1;
    }
    out[0] = value;
}

fn main() {}
