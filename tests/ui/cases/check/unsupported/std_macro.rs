use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = include_bytes!("std_macro.rs")[0] as u32;
}

fn main() {}
