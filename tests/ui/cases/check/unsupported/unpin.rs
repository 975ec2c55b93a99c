use kernel_runtime::prelude::*;

#[device]
fn pass<T: Unpin>(value: T) -> T {
    value
}

fn main() {}
