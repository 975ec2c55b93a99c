use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let _later = async { out[0] = 1 };
}

fn main() {}
