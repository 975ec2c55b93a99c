use kernel_runtime::prelude::*;

#[allow(non_camel_case_types)]
type u8 = u16;

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = out[1] as u8 as u32;
}

fn main() {}
