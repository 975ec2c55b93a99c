use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = format!("{}", out[1]).len() as u32;
}

fn main() {}
