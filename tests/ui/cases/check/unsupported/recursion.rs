use kernel_runtime::prelude::*;

#[device]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = factorial(out[1]);
}

fn main() {}
