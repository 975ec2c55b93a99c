use std::marker::Copy as Plain;

use kernel_runtime::prelude::*;

#[device]
#[derive(Clone, Plain)]
struct Count(u32);

fn main() {}
