use kernel_runtime::prelude::*;

#[device]
mod cells {
    pub struct Cell<T>(pub T);
}

#[allow(unused_imports)]
use cells::*;

struct Cell<T>(T, T);

#[device]
trait Holder<T = Cell<u8>> {}

fn main() {}
