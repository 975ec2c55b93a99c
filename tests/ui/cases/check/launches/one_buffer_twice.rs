use kernel_runtime::prelude::*;

#[kernel]
fn copy(from: &[u32], to: &mut [u32]) {
    to[0] = from[0];
}

fn run(mut buffer: Buffer<u32>) {
    let _ = copy(&buffer, &mut buffer);
}

fn main() {}
