use kernel_runtime::prelude::*;

trait Padded {
    fn len(&self) -> usize;
}

impl Padded for [u32; 3] {
    fn len(&self) -> usize {
        4
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    let values = [1u32, 2, 3];
    out[0] = values.len() as u32;
}

fn main() {}
