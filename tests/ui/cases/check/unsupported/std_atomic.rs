use std::sync::atomic::AtomicU32;

use kernel_runtime::prelude::*;

#[kernel]
fn count(total: &[AtomicU32]) {
    total[0].fetch_add(1, Relaxed);
}

fn main() {}
