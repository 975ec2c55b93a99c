use kernel_runtime::prelude::*;

#[kernel]
fn forge(out: &mut [u32]) {
    out[0] = shared::<std::array::IntoIter<u32, 4>>().next().unwrap_or(0);
}

fn main() {}
