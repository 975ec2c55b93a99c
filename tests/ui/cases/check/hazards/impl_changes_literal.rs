use kernel_runtime::prelude::*;

#[device]
mod bits {
    pub trait Bits {
        fn bits(self) -> u32;
    }

    impl Bits for u8 {
        fn bits(self) -> u32 {
            8
        }
    }
}

impl bits::Bits for i32 {
    fn bits(self) -> u32 {
        32
    }
}

#[device]
fn widths() -> impl Iterator<Item = u32> {
    std::iter::once(bits::Bits::bits(1))
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = widths().sum();
}

fn main() {}
