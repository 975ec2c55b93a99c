use kernel_runtime::prelude::*;

#[device]
mod defaults {
    pub const LIMIT: Option<u32> = Some(1);
}

mod limits {
    pub use super::defaults::*;
    pub const LIMIT: Option<u32> = Some(2);
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = limits::LIMIT.unwrap();
}

fn main() {}
