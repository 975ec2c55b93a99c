use kernel_runtime::prelude::*;

#[device]
mod cells {
    pub struct Cell<T>(pub T);

    pub trait Cost<T> {
        fn cost(_: T) -> u32 {
            1
        }
    }

    impl<T> Cost<T> for Cell<T> {}
}

impl cells::Cell<u8> {
    fn cost(_: u16) -> u32 {
        2
    }
}

#[device]
fn cost() -> u32 {
    use cells::Cost;
    cells::Cell::cost(1_u16)
}

fn main() {}
