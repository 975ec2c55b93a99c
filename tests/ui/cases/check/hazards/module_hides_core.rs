use kernel_runtime::prelude::*;

mod core {
    pub mod cmp {
        pub fn min(a: u32, _: u32) -> u32 {
            a
        }
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = core::cmp::min(out[1], 1);
}

fn main() {}
