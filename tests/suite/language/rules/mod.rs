//! The finer rules of Rust. Each case is a `#[device]` function, whose value on the host is the right one.

/// Declares a test that one kernel, with these options, gives what the host gives for each `fn(u32) -> u32` in `cases`.
macro_rules! agree {
    ($test:ident $(($($options:tt)*))?: $($case:ident),* $(,)?) => {
        #[test]
        fn $test() {
            use kernel_runtime::prelude::*;

            #[kernel($($($options)*)?)]
            fn run(x: u32, out: &mut [u32]) {
                out.copy_from_slice(&[$(cases::$case(x)),*]);
            }

            let (names, host) = ([$(stringify!($case)),*], [$(cases::$case(3)),*]);
            let mut out = host.map(|value| !value);
            run(3, &mut out).launch(&Device::best().unwrap(), Grid::new(1, 1)).unwrap();
            let rows = names.into_iter().zip(host).zip(out);
            let wrong: Vec<_> = rows.filter(|((_, host), kernel)| host != kernel).collect();
            assert!(wrong.is_empty(), "((case, host), kernel): {wrong:?}");
        }
    };
}

mod atomics;
mod borrows;
mod calls;
mod closures;
mod constants;
mod derives;
mod enums;
mod guidance;
mod impls;
mod imports;
mod inference;
mod lookups;
mod namespaces;
mod order;
mod projections;
mod sized;
mod unnamed;
