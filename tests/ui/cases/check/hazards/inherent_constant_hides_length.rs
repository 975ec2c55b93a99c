use kernel_runtime::prelude::*;

#[device]
mod sizes {
    pub struct Tile;

    pub trait Size {
        const SIZE: isize = 1;
    }

    impl Size for Tile {}

    pub enum Code {
        First = Tile::SIZE,
    }
}

impl sizes::Tile {
    const SIZE: isize = 2;
}

#[kernel]
fn fill(out: &mut [u32]) {
    out[0] = sizes::Code::First as u32;
}

fn main() {}
