use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    unsafe { ptx!("{ .reg .u32 t; mov.u32 t, 1; mov.u32 {}, t; }", out(reg) out[0]) };
}

fn main() {}
