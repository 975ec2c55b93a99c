use kernel_runtime::prelude::*;

#[kernel(arch = [sm_80])]
fn fill(out: &mut [u32]) {
    out[0] = 1;
}

fn main() {}
