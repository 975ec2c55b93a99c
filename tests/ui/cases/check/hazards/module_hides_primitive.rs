use kernel_runtime::prelude::*;

mod u32 {
    pub const MAX: u32 = 1;
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = u32::MAX;
}

fn main() {}
