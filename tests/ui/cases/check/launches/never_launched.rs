use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = 1;
}

#[deny(unused_must_use)]
fn run(buffer: &mut Buffer<u32>) {
    fill(buffer);
}

fn main() {}
