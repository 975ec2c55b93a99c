use kernel_runtime::prelude::*;

mod math {
    #[kernel_runtime::device]
    fn double(x: u32) -> u32 {
        x * 2
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = math::double(3);
}

fn main() {}
