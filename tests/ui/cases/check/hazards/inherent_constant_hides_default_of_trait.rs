use kernel_runtime::prelude::*;

#[device]
mod rows {
    pub struct Row;

    pub trait Width {
        const WIDTH: usize = 1;
    }

    impl Width for Row {}

    pub trait Padded<const WIDTH: usize = { Row::WIDTH }> {}
}

impl rows::Row {
    const WIDTH: usize = 2;
}

fn main() {}
