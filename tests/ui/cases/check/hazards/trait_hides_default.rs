use kernel_runtime::prelude::*;

trait Default {
    fn default() -> Self;
}

impl Default for u32 {
    fn default() -> u32 {
        1
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = <u32 as Default>::default();
}

fn main() {}
