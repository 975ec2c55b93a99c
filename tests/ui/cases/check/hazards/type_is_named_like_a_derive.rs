use kernel_runtime::prelude::*;

#[device]
struct Element(u32);

#[device]
fn wrap(x: u32) -> u32 {
    Element(x).0
}

fn main() {}
