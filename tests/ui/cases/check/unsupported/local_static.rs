use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    static LIMIT: u32 = 7;
    out[0] = LIMIT;
}

fn main() {}
