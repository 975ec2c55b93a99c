use kernel_runtime::prelude::*;

#[kernel]
fn run(out: &mut [usize]) {
    out[0] = shared::<std::slice::Iter<u32>>().len();
}

fn main() {}
