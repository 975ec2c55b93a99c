use kernel_runtime::prelude::*;

#[device]
mod bytes {
    pub trait Trim {
        fn trim_ascii(&self) -> &Self {
            self
        }
    }

    impl Trim for [u8] {}
}

#[kernel]
fn fill(out: &mut [u32]) {
    #[allow(unused_imports)]
    use bytes::Trim;
    out[0] = [b' ', b'a'][..].trim_ascii().len() as u32;
}

fn main() {}
