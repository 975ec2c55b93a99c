use kernel_runtime::prelude::*;

#[device]
mod cells {
    pub struct Cell<T>(pub T);

    pub trait Cost<T> {
        const COST: Option<T> = None;
    }

    impl<T> Cost<T> for Cell<T> {}
}

impl cells::Cell<u8> {
    const COST: Option<u16> = Some(2);
}

#[device]
fn cost() -> Option<u16> {
    use cells::Cost;
    cells::Cell::COST
}

fn main() {}
