use kernel_runtime::prelude::*;

#[device]
const STEP: u32 = 1 / 0;

fn main() {}
