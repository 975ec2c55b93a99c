use kernel_runtime::prelude::*;

#[device]
#[allow(non_camel_case_types)]
type real = f32;

#[kernel]
fn run(out: &mut [f32]) {
    out[0] = real::EPSILON;
}

fn main() {}
