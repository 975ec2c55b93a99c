use kernel_runtime::prelude::*;

macro_rules! define {
    ($name:ident) => {
        #[kernel]
        fn fill(out: &mut [u32]) {
            let $name = 1;
            let total = 100;
            out[0] = $name + total;
        }
    };
}

define!(total);

fn main() {}
