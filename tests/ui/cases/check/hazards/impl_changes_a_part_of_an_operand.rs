use kernel_runtime::prelude::*;

#[device]
mod sums {
    pub struct Sum;

    impl std::ops::Add<(&[u8],)> for Sum {
        type Output = u32;

        fn add(self, _: (&[u8],)) -> u32 {
            1
        }
    }
}

impl std::ops::Add<(&[u8; 1],)> for sums::Sum {
    type Output = u32;

    fn add(self, _: (&[u8; 1],)) -> u32 {
        2
    }
}

#[device]
fn sum() -> u32 {
    sums::Sum + (&[1_u8],)
}

fn main() {}
