use kernel_runtime::prelude::*;

mod core {
    pub(crate) use std::assert_ne as assert_eq;
}

#[kernel]
fn fill(out: &mut [u32]) {
    core::assert_eq!(out[0], 0);
}

fn main() {}
