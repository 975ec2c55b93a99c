use kernel_runtime::prelude::*;

#[device]
mod math {
    pub fn double(x: u32) -> u32 {
        x * 2
    }

    #[kernel_runtime::kernel]
    pub fn fill(out: &mut [u32]) {
        out[0] = double(1);
    }
}

fn main() {}
