use kernel_runtime::prelude::*;

#[kernel]
fn fill(out: &mut [u32]) {
    let name = String::from("gpu");
    out[0] = name.len() as u32;
}

fn main() {}
