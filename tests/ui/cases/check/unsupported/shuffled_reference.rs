use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = *warp::shuffle(&out[1], 0);
}

fn main() {}
