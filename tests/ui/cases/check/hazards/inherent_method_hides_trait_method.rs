use kernel_runtime::prelude::*;

#[device]
mod shapes {
    pub struct Square(pub u32);

    pub trait Area {
        fn area(&self) -> u32;
    }

    impl Area for Square {
        fn area(&self) -> u32 {
            self.0 * self.0
        }
    }
}

impl shapes::Square {
    fn area(&self) -> u32 {
        0
    }
}

use shapes::{Area, Square};

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = Square(out[0]).area();
}

fn main() {}
