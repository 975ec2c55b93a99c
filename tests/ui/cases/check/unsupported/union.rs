use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    union Bits {
        float: f32,
        int: u32,
    }
    out[0] = unsafe { Bits { float: 1.0 }.int };
}

fn main() {}
