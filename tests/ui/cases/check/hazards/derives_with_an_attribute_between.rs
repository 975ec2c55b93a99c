use kernel_runtime::prelude::*;

#[device]
#[derive(Copy)]
#[rustfmt::skip]
#[derive(Clone)]
struct Meters(f32);

fn main() {}
