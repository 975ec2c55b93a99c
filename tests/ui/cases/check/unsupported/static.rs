use kernel_runtime::prelude::*;

static LIMIT: u32 = 7;

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = LIMIT;
}

fn main() {}
