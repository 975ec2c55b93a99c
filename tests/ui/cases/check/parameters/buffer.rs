use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut Buffer<u32>) {
    let _ = out.len();
}

fn main() {}
