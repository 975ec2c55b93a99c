use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    #[unroll]
    for i in 0..1_000_000 {
        out[i] += 1;
    }
}

fn main() {}
