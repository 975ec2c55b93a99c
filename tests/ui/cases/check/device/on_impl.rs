use kernel_runtime::prelude::*;

#[device]
struct Point(u32, u32);

#[device]
impl Point {
    fn sum(&self) -> u32 {
        self.0 + self.1
    }
}

fn main() {}
