use kernel_runtime::prelude::*;

#[device]
mod index {
    #[derive(Clone, Copy)]
    pub struct Checked(usize);

    pub fn apply<T>(make: impl Fn() -> T) -> T {
        make()
    }
}

#[device]
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Pair<T>(T, T);

#[kernel]
fn inside_an_element() {
    shared::<Pair<index::Checked>>();
}

#[kernel]
fn passed_as_a_function() {
    index::apply(shared::<index::Checked>);
}

#[device]
mod renamed {
    use std::fmt::Debug as Element;

    #[derive(Element)]
    pub struct Other(usize);
}

fn main() {}
