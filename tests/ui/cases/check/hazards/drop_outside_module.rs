use kernel_runtime::prelude::*;

#[device]
struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {}
}

fn main() {}
