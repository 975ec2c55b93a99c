use kernel_runtime::prelude::*;

#[device]
static LIMIT: u32 = 7;

fn main() {}
