use kernel_runtime::prelude::*;

#[kernel(T = [u32, f32])]
fn copy<T: Copy + Eq>(values: &mut [T]) {
    values[0] = values[1];
}

fn main() {}
