use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let a = (out[0], out[1], out[2], out[3]);
    let a = (a, a, a, a);
    let a = (a, a, a, a);
    let a = (a, a, a, a);
    let a = (a, a, a, a);
    let a = (a, a, a, a);
    let a = (a, a, a, a);
    out[0] = a.0.0.0.0.0.0.0;
}

fn main() {}
