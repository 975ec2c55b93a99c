use kernel_runtime::prelude::*;

#[device]
mod wrappers {
    pub struct Outer(pub u32);

    impl std::ops::Deref for Outer {
        type Target = u32;

        fn deref(&self) -> &u32 {
            &self.0
        }
    }
}

trait Count {
    fn count_ones(&self) -> u32 {
        0
    }
}

impl Count for wrappers::Outer {}

#[device]
fn count(x: u32) -> u32 {
    wrappers::Outer(x).count_ones()
}

fn main() {}
