use kernel_runtime::prelude::*;

macro_rules! cfg {
    ($($predicate:tt)*) => {
        true
    };
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = cfg!(any()) as u32;
}

fn main() {}
