use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let mut counts = [0; 1 << 20];
    counts[out[1] as usize] += 1;
    out[0] = counts[out[2] as usize];
}

fn main() {}
