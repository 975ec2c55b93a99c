use kernel_runtime::prelude::*;

#[device]
fn double(value: u32) -> u32 {
    value *= 2;
    value
}

fn main() {}
