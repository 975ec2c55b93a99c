use kernel_runtime::prelude::*;

use Axis::X;

#[device]
enum Axis {
    X,
    Y,
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = X as u32;
}

fn main() {}
