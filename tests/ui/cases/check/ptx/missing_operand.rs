use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    unsafe { ptx!("mov.u32 {0}, {1};", out(reg) out[0]) };
}

fn main() {}
