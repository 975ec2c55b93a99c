use kernel_runtime::prelude::*;

mod cmp {
    pub enum Ordering {
        Less = 5,
    }
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = cmp::Ordering::Less as u32;
}

fn main() {}
