use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = "12".parse().unwrap_or(0);
}

fn main() {}
