use kernel_runtime::prelude::*;

#[kernel]
fn fill(byte: u8, out: &mut [u32]) {
    unsafe { ptx!("cvt.u32.u8 {}, {};", out(reg) out[0], in(reg) byte) };
}

fn main() {}
