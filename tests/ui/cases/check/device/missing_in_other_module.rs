use kernel_runtime::prelude::*;

mod math {
    pub fn double(x: u32) -> u32 {
        x * 2
    }
}

#[device]
fn quadruple(x: u32) -> u32 {
    math::double(math::double(x))
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = quadruple(out[1]);
}

fn main() {}
