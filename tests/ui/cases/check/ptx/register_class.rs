use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    unsafe { ptx!("mov.u32 {}, 1;", out(reg32) out[0]) };
}

fn main() {}
