use kernel_runtime::prelude::*;

mod low {
    #[kernel_runtime::device]
    pub mod limits {
        pub const LIMIT: u32 = 1;
    }
}

mod high {
    pub mod limits {}
}

use {high::*, low::*};

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = limits::LIMIT;
}

fn main() {}
