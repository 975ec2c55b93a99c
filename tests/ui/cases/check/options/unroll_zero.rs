use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    #[unroll(0)]
    for i in 0..4 {
        out[i] += 1;
    }
}

fn main() {}
