use kernel_runtime::prelude::*;

macro_rules! double {
    ($x:expr) => { $x * 2 };
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = double!(out[1]);
}

fn main() {}
