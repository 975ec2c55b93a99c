use kernel_runtime::prelude::*;

#[device]
fn first(mut pointer: impl std::ops::DerefMut<Target = &'static mut [u8; 2]>) -> *mut [u8; 2] {
    *pointer as _
}

fn main() {}
