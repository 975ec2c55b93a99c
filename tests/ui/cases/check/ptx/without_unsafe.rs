use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    ptx!("mov.u32 {}, 1;", out(reg) out[0]);
}

fn main() {}
