use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    use std::cmp::Ordering::*;
    out[0] = (out[1].cmp(&2) == Less) as u32;
}

fn main() {}
