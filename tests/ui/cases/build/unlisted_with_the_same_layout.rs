use kernel_runtime::prelude::*;

#[kernel(T = [u32])]
fn is_zero<T: Copy + Default + PartialEq>(value: T, out: &mut [bool]) {
    out[0] = value == T::default();
}

fn main() {
    let _ = is_zero(-0.0f32, &mut [false]);
}
