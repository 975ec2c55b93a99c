use kernel_runtime::prelude::*;

use Axis::East;

#[device]
enum Axis {
    East,
    North,
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = East as u32;
}

fn main() {}
