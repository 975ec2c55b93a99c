use kernel_runtime::prelude::*;

#[device]
mod counter {
    #[derive(Default)]
    pub struct Counter {
        count: u32,
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = counter::Counter::default().count;
}

fn main() {}
