extern crate self as core;

pub use std::*;

use kernel_runtime::prelude::*;

pub mod cmp {
    pub use std::cmp::{min as max, *};
}

#[device]
fn at_least_one(x: u32) -> u32 {
    core::cmp::max(x, 1)
}

fn main() {}
