use kernel_runtime::prelude::*;

#[device]
mod sums {
    pub struct Sum;

    impl std::ops::Add<[*const u8; 1]> for Sum {
        type Output = u32;

        fn add(self, _: [*const u8; 1]) -> u32 {
            1
        }
    }
}

impl std::ops::Add<[*const u16; 1]> for sums::Sum {
    type Output = u32;

    fn add(self, _: [*const u16; 1]) -> u32 {
        2
    }
}

#[device]
fn sum(pointer: *const u16) -> u32 {
    sums::Sum + [pointer as *const _]
}

fn main() {}
