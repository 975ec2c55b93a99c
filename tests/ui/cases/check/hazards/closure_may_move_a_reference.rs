use kernel_runtime::prelude::*;

#[device]
#[allow(unused_assignments)]
fn bump<'a>(mut row: &'a mut [u32], other: &'a mut [u32]) {
    let step = || {
        for cell in row {
            *cell += 1;
        }
        row = other;
    };
    step();
}

fn main() {}
