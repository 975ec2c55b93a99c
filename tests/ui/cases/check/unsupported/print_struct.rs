use kernel_runtime::prelude::*;

#[device]
#[derive(Debug)]
struct Point(u32);

#[kernel]
fn fill(out: &mut [u32]) {
    println!("{:?}", Point(out[0]));
}

fn main() {}
