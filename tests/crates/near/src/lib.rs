//! A library of device code and kernels, as a user would publish one.
#![forbid(unsafe_code)]

pub use far::monoid::{Monoid, Sum};
use kernel_runtime::prelude::*;

#[device]
fn private_step(x: u32) -> u32 {
    far::triple(x) + 1
}

#[device]
pub fn collatz(x: u32) -> u32 {
    if x & 1 == 0 { x / 2 } else { private_step(x) }
}

/// A generic kernel that lists no instances, so only `instantiate!` compiles it.
#[kernel]
pub fn fold<T: Element, M: Monoid<T>>(items: &[T], total: &mut [T]) {
    if global_idx().x == 0 {
        let mut sum = M::IDENTITY;
        for &item in items {
            sum = M::combine(sum, item);
        }
        total[0] = sum;
    }
}

/// A kernel whose name the suite's own kernels have too.
#[kernel(block = 32)]
pub fn fill(out: &mut [u32]) {
    let cells = shared::<[u32; 32]>();
    cells[thread_idx().x] = 300;
    sync_threads();
    out[thread_idx().x] = cells[31 - thread_idx().x];
}

/// Writes a kernel in the caller's crate, which calls a function of this one.
#[macro_export]
macro_rules! collatz_kernel {
    ($name:ident, $steps:expr) => {
        #[::kernel_runtime::kernel]
        fn $name(values: &mut [u32]) {
            use $crate::collatz as step;

            let i = ::kernel_runtime::prelude::global_idx().x;
            if i < values.len() {
                for turn in 0..$steps {
                    values[i] = if turn % 2 == 0 { $crate::collatz(values[i]) } else { step(values[i]) };
                }
            }
        }
    };
}

/// Writes a function in the caller's crate, which applies the caller's function to the result of one of this crate's.
#[macro_export]
macro_rules! after_collatz {
    ($name:ident, $then:path) => {
        #[::kernel_runtime::device]
        fn $name(x: u32) -> u32 {
            $then($crate::collatz(x))
        }
    };
}
