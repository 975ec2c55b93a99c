use kernel_runtime::prelude::*;

#[kernel]
struct Fill;

fn main() {}
