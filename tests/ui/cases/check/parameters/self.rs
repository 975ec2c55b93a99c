use kernel_runtime::prelude::*;

struct Filler;

impl Filler {
    #[kernel]
    fn fill(&self, out: &mut [u32]) {
        out[0] = 1;
    }
}

fn main() {}
