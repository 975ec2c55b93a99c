use kernel_runtime::prelude::*;

#[derive(PartialEq)]
enum Ordering {
    Less = 5,
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = Ordering::Less as u32;
}

fn main() {}
