use kernel_runtime::prelude::*;

#[device]
mod low {
    pub const LIMIT: u32 = 1;
}

#[device]
mod high {
    pub const LIMIT: u32 = 2;
}

use {high::*, low::*};

const LIMIT: u32 = 3;

#[device]
fn limit() -> u32 {
    LIMIT
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = LIMIT;
}

fn main() {}
