use kernel_runtime::prelude::*;

use std::sync::atomic::Ordering::Relaxed;

#[kernel]
fn fill(out: &[Atomic<f32>]) {
    out[0].fetch_or(1.0, Relaxed);
}

fn main() {}
