use kernel_runtime::prelude::*;

struct Point {
    x: u32,
}

#[device]
#[allow(non_snake_case)]
fn Point(x: u32) -> Point {
    Point { x }
}

fn main() {}
