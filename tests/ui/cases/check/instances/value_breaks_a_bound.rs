use kernel_runtime::prelude::*;

#[kernel(T = [u8])]
fn fill<T: Float>(value: T, out: &mut [T]) {
    out[0] = value;
}

fn main() {}
