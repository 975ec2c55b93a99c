use kernel_runtime::{Call, prelude::*};

#[kernel(N = [1])]
fn fill<const N: u32>(out: &mut [u32]) {
    out[0] = N;
}

fn start(out: &mut [u32]) -> Call<'_> {
    fn fill<const N: u32>(out: &mut [u32]) -> Call<'_> {
        crate::fill::<1>(out)
    }
    instantiate!(fill::<2>(out))
}

fn main() {}
