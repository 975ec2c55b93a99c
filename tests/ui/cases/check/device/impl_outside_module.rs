use kernel_runtime::prelude::*;

#[device]
struct Point(u32, u32);

impl Point {
    fn sum(&self) -> u32 {
        self.0 + self.1
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = Point(1, 2).sum();
}

fn main() {}
