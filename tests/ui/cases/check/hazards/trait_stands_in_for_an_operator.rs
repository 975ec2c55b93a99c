use kernel_runtime::prelude::*;

trait Plus: Sized {
    fn add(self, _: u32) -> u32 {
        2
    }

    fn not(self) -> u32 {
        3
    }
}

impl Plus for u32 {}

#[kernel]
fn run(x: u32, out: &mut [u32]) {
    out[0] = x.add(1);
    out[1] = x.not();
}

fn main() {}
