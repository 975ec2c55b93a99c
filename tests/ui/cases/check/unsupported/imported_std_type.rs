use std::num::NonZeroU32;

use kernel_runtime::prelude::*;

#[kernel]
fn halve(values: &mut [u32]) {
    if let Some(divisor) = NonZeroU32::new(2) {
        values[global_idx().x] /= divisor;
    }
}

fn main() {}
