use kernel_runtime::prelude::*;

struct Counter(u32);

impl Counter {
    #[device]
    fn new() -> Self {
        Self(0)
    }
}

fn main() {}
