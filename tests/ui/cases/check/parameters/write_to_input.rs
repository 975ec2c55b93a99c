use kernel_runtime::prelude::*;

#[kernel]
fn clear(input: &[u32]) {
    unsafe { *input.as_ptr().cast_mut() = 0 };
}

fn main() {}
