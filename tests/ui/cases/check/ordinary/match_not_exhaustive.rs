use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = match out[1] {
        0 => 5,
        1 => 7,
    };
}

fn main() {}
