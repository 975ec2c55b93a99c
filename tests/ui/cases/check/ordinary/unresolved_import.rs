use kernel_runtime::prelude::*;

use maths::double;

#[device]
fn quadruple(x: u32) -> u32 {
    double(double(x))
}

#[kernel]
fn run(out: &mut [u32]) {
    out[0] = quadruple(1);
}

fn main() {}
