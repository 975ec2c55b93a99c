use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [f32]) {
    unsafe { ptx!("mov.f32 {}, {};", out(reg) out[0], const 1.5) };
}

fn main() {}
