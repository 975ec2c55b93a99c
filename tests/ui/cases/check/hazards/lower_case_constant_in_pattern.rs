use kernel_runtime::prelude::*;

#[allow(non_upper_case_globals)]
const limit: u32 = 7;

#[kernel]
#[allow(non_upper_case_globals)]
fn fill(out: &mut [u32]) {
    out[0] = matches!(out[1], limit) as u32;
}

fn main() {}
