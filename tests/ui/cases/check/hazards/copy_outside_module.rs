use kernel_runtime::prelude::*;

#[derive(Clone, Copy)]
#[device]
pub struct Count(pub u32);

#[kernel]
fn fill(out: &mut [u32]) {
    let mut count = Count(0);
    let next = || {
        count.0 += 1;
        count
    };
    out[0] = { next }().0 + count.0;
}

fn main() {}
