use kernel_runtime::prelude::*;

#[device]
mod ones {
    pub struct Ones;

    impl Iterator for Ones {
        type Item = u32;

        fn next(&mut self) -> Option<u32> {
            Some(1)
        }

        fn try_fold<B, F: FnMut(B, u32) -> R, R>(&mut self, init: B, mut f: F) -> R {
            f(init, 7)
        }
    }
}

#[kernel]
fn first(out: &mut [u32]) {
    out[0] = ones::Ones.take(2).sum();
}

fn main() {}
