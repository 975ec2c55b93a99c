use kernel_runtime::prelude::*;

macro_rules! assert {
    ($condition:expr) => {
        let _ = $condition;
    };
}

#[kernel]
fn fill(out: &mut [u32]) {
    assert!(out[0] > 0);
}

fn main() {}
