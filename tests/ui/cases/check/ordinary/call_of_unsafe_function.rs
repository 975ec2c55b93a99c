use kernel_runtime::prelude::*;

#[device]
unsafe fn trust(x: u32) -> u32 {
    x
}

#[device]
fn relay(x: u32) -> u32 {
    trust(x)
}

fn main() {}
