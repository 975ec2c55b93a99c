use kernel_runtime::prelude::*;

#[device]
mod limits {
    pub const LIMIT: Option<u32> = Some(1);
}

use limits::*;

const LIMIT: Option<u32> = Some(2);

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = LIMIT.unwrap();
}

fn main() {}
