use kernel_runtime::prelude::*;

#[device]
mod marked {
    pub trait Visit<T> {
        fn visit(&self, _: impl Fn(T)) {}
    }

    pub trait Make<T> {
        fn make(&self, _: impl Fn() -> T) {}
    }

    impl Visit<u8> for () {}
    impl Make<&'static [u32]> for () {}

    pub fn parameter() {
        ().visit(|(1 | _)| ());
    }

    pub fn result() {
        ().make(|| &[1u32]);
    }
}

impl marked::Visit<i32> for () {}
impl marked::Make<&'static [u32; 1]> for () {}

fn main() {}
