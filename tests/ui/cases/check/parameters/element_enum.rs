use kernel_runtime::prelude::*;

#[derive(Clone, Copy, Element)]
#[repr(C)]
enum Axis {
    X,
    Y,
}

fn main() {}
