//! `#[device]` items and kernels in other modules and crates.

use kernel_runtime::{Result, prelude::*};
use near::{Monoid, Sum, collatz as next};

use super::output;

#[test]
fn a_function_of_another_crate_calls_its_private_helpers() {
    #[kernel]
    fn step(x: u32, out: &mut [u32]) {
        out[0] = next(x);
        out[1] = near::collatz(x + 1);
    }
    assert_eq!(output(2, |out| step(7, out)), [22, 4]);
}

#[device]
mod interval {
    use kernel_runtime::prelude::*;

    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    pub(super) struct Interval {
        pub(super) low: f32,
        pub(super) high: f32,
    }

    pub(super) struct Hull;

    impl near::Monoid<Interval> for Hull {
        const IDENTITY: Interval = Interval { low: f32::INFINITY, high: f32::NEG_INFINITY };

        fn combine(a: Interval, b: Interval) -> Interval {
            Interval { low: a.low.min(b.low), high: a.high.max(b.high) }
        }
    }
}

#[test]
fn a_librarys_kernel_is_instantiated_for_the_callers_types() -> Result<()> {
    use interval::{Hull, Interval};
    let dev = Device::best()?;
    let items = [Interval { low: 1.0, high: 2.0 }, Interval { low: -4.0, high: 0.5 }];
    let mut total = dev.zeros(1)?;
    instantiate!(near::fold::<Interval, Hull>(&dev.upload(&items)?, &mut total)).launch(&dev, 1)?;
    assert_eq!(total.to_vec()?, [Hull::combine(items[0], items[1])]);

    let (numbers, mut sum) = (dev.upload(&[5, 6, 7])?, dev.zeros(1)?);
    instantiate!(near::fold::<u32, Sum>(&numbers, &mut sum)).launch(&dev, 1)?;
    assert_eq!(sum.to_vec()?, [18]);
    Ok(())
}

near::collatz_kernel!(three_steps, 3);

#[test]
fn a_macro_of_another_crate_writes_a_kernel() -> Result<()> {
    let dev = Device::best()?;
    let mut values = dev.upload(&[7, 16])?;
    three_steps(&mut values).launch(&dev, 2)?;
    assert_eq!(values.to_vec()?, [34, 2]);
    Ok(())
}

#[device]
fn tenfold(x: u32) -> u32 {
    x * 10
}

macro_rules! tenfold_collatz {
    ($name:ident) => {
        near::after_collatz!($name, $crate::language::crates::tenfold);
    };
}

tenfold_collatz!(from_two_crates);

#[test]
fn each_dollar_crate_in_an_item_means_its_own_crate() -> Result<()> {
    #[kernel]
    fn run(values: &mut [u32]) {
        values[0] = from_two_crates(values[0]);
    }

    let mut values = [7];
    run(&mut values).launch(&Device::best()?, Grid::new(1, 1))?;
    assert_eq!(values, [220]);
    Ok(())
}

macro_rules! filler {
    ($module:ident, $value:expr) => {
        mod $module {
            use kernel_runtime::prelude::*;

            #[device]
            fn value() -> u32 {
                $value
            }

            #[kernel(block = 32)]
            pub(super) fn fill(out: &mut [u32]) {
                let cells = shared::<[u32; 32]>();
                cells[thread_idx().x] = value();
                sync_threads();
                out[thread_idx().x] = cells[31 - thread_idx().x];
            }
        }
    };
}

filler!(a, 100);
filler!(b, 200);

#[test]
fn kernels_of_one_name_each_run_their_own_code() -> Result<()> {
    let dev = Device::best()?;
    let mut outs = [dev.zeros(32)?, dev.zeros(32)?, dev.zeros(32)?];
    a::fill(&mut outs[0]).launch(&dev, 32)?;
    b::fill(&mut outs[1]).launch(&dev, 32)?;
    near::fill(&mut outs[2]).launch(&dev, 32)?;
    for (out, value) in outs.iter().zip([100, 200, 300]) {
        assert_eq!(out.to_vec()?, [value; 32]);
    }
    Ok(())
}

mod store {
    #[kernel_runtime::kernel]
    pub(super) fn store(out: &mut [u8]) {
        out[0] = 1;
    }
}

#[test]
fn a_kernel_may_share_its_name_with_its_module() {
    use store::store;
    assert_eq!(output(1, store), [1]);
}

#[test]
fn a_macros_expression_keeps_its_precedence() {
    macro_rules! doubler {
        ($x:ident, $body:expr) => {
            #[kernel]
            fn double($x: u32, out: &mut [u32]) {
                out[0] = $body * 2;
            }
        };
    }
    doubler!(x, x + 1);
    assert_eq!(output(1, |out| double(4, out)), [10]);
}

mod prelude_names {
    use kernel_runtime::prelude::*;

    #[device]
    #[derive(Clone, Copy)]
    struct Grid(u32);

    #[device]
    struct Box(Grid);

    #[device]
    type Float = f32;

    #[device]
    type Result<T> = core::result::Result<T, ()>;

    #[device]
    fn line(area: Box) -> Result<u32> {
        Ok(area.0.0 + 1)
    }

    #[kernel]
    fn run(grid: Grid, out: &mut [Float]) {
        if let Ok(line) = line(Box(grid)) {
            out[0] = line as Float;
        }
    }

    #[test]
    fn device_items_may_hide_them() {
        assert_eq!(super::output(1, |out| run(Grid(2), out)), [3.0]);
    }
}

#[device]
#[cfg(test)]
fn which() -> u32 {
    1
}

#[device]
#[cfg(not(test))]
fn which() -> u32 {
    2
}

#[test]
fn cfg_selects_items_statements_and_arms() {
    #[kernel]
    fn choose(x: u32, out: &mut [u32]) {
        out[0] = which();
        #[cfg(not(test))]
        let x = x + 10;
        #[cfg(test)]
        let x = x + 20;
        out[1] = match x {
            #[cfg(not(test))]
            21 => 0,
            x => x + cfg!(test) as u32,
        };
    }
    assert_eq!(output(2, |out| choose(1, out)), [1, 22]);
}
