use kernel_runtime::prelude::*;

#[derive(Clone)]
#[device]
pub struct Point {
    pub x: u32,
}

#[kernel]
fn fill(out: &mut [u32]) {
    let point = &Point { x: out[0] };
    out[0] = point.clone().x;
}

fn main() {}
