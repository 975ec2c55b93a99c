use kernel_runtime::prelude::*;

#[device]
#[derive(Clone, Copy, Element)]
struct Point {
    x: f32,
    y: f32,
}

#[kernel]
fn shift(points: &mut [Point]) {
    points[global_idx().x].x += 1.0;
}

fn main() {}
