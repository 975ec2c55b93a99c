use kernel_runtime::prelude::*;

#[device]
mod counts {
    pub struct Count(pub u32);

    impl Clone for Count {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }
}

impl Copy for counts::Count {}

#[kernel]
fn fill(out: &mut [u32]) {
    let count = counts::Count(1);
    let read = || {
        let copy = count;
        copy.0
    };
    out[0] = read.clone()();
}

fn main() {}
