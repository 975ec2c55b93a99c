//! A second file, which the tests write with CRLF.

use kernel_runtime::prelude::*;

#[device]
pub fn fetch(table: &[f32], pick: u32) -> f32 {
    table[pick as usize]
}

#[kernel]
pub fn fill(x: &mut [u32]) {
    x[global_idx().x] = 2222;
}

macro_rules! twin {
    ($module:ident, $value:literal) => {
        pub mod $module {
            use kernel_runtime::prelude::*;

            #[kernel]
            pub fn twin(x: &mut [u32]) {
                x[global_idx().x] = $value;
            }
        }
    };
}

twin!(first, 3333);
twin!(second, 4444);
