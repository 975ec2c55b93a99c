use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    #[unroll]
    if out[0] > 1 {
        out[0] = 1;
    }
}

fn main() {}
