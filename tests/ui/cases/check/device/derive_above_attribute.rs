use kernel_runtime::prelude::*;

#[derive(PartialEq)]
#[device]
struct Id(u32);

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = (Id(out[1]) == Id(2)) as u32;
}

fn main() {}
