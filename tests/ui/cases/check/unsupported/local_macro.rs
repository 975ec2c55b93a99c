use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    macro_rules! double {
        ($x:expr) => { $x * 2 };
    }
    out[0] = double!(out[1]);
}

fn main() {}
