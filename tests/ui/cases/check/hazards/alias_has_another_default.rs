use kernel_runtime::prelude::*;

#[device]
mod cells {
    #[repr(C)]
    pub struct Cell<T = u8>(pub T);
}

use cells::*;

type Cell<T = u16> = cells::Cell<T>;

#[kernel]
fn fill(out: &mut [usize]) {
    out[0] = size_of::<Cell>();
}

fn main() {}
