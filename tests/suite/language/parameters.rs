//! Every kind of value arrives whole, as an argument and as an element.

use std::{cmp::Reverse, num::Wrapping};

use kernel_runtime::{Result, prelude::*};
use types::{Mode, Particle, Wide};

use super::output;

#[device]
mod types {
    use kernel_runtime::prelude::*;

    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C, align(16))]
    pub(super) struct Wide(pub(super) [f32; 4]);

    #[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
    #[repr(C)]
    pub(super) struct Particle<T> {
        pub(super) is_alive: bool,
        pub(super) position: [T; 3],
        pub(super) age: u16,
    }

    #[derive(Clone, Copy)]
    pub(super) enum Mode {
        Off,
        Scale(f64),
        Between { low: i8, high: Option<u64> },
    }

    impl Mode {
        pub(super) fn apply(self, x: f64) -> f64 {
            match self {
                Mode::Off => x,
                Mode::Scale(by) => x * by,
                Mode::Between { low, high: None } => x.max(low as f64),
                Mode::Between { low, high: Some(high) } => x.clamp(low as f64, high as f64),
            }
        }
    }
}

#[test]
fn an_aligned_struct_between_small_numbers_arrives_whole() {
    #[kernel]
    fn spread(first: u8, wide: Wide, last: u16, out: &mut [f32]) {
        out[0] = first as f32;
        out[1..5].copy_from_slice(&wide.0);
        out[5] = last as f32;
    }
    assert_eq!(
        output(6, |out| spread(201, Wide([1.5, 2.5, 3.5, 4.5]), 60000, out)),
        [201.0, 1.5, 2.5, 3.5, 4.5, 60000.0]
    );
}

#[test]
fn each_variant_of_an_enum_arrives() {
    #[kernel]
    fn apply(mode: Mode, x: f64, out: &mut [f64]) {
        out[0] = mode.apply(x);
    }
    let between = |high| Mode::Between { low: -3, high };
    for mode in [Mode::Off, Mode::Scale(0.25), between(None), between(Some(1 << 40))] {
        for x in [-10.0, 1e15] {
            assert_eq!(output(1, |out| apply(mode, x, out)), [mode.apply(x)]);
        }
    }
}

#[test]
fn tuples_options_and_wide_integers_arrive() {
    #[kernel]
    fn mix((flag, wide): (bool, u128), table: [Option<i16>; 3], at: usize, (): (), out: &mut [i128]) {
        out[0] = if flag { wide as i128 } else { 0 };
        out[1] = if let Some(entry) = table[at] { entry as i128 } else { 99 };
    }
    let table = [Some(-7), None, Some(300)];
    assert_eq!(output(2, |out| mix((true, 5 << 100), table, 0, (), out)), [5 << 100, -7]);
    assert_eq!(output(2, |out| mix((false, 1), table, 1, (), out)), [0, 99]);
}

#[test]
fn a_parameters_address_can_be_stored_and_compared() {
    #[kernel]
    fn choose(first: u32, row: [u32; 3], at: usize, out: &mut [u32]) {
        out[0] = *[&first, &row[at]][at];
        #[allow(clippy::single_element_loop, reason = "the array holds the parameter's address")]
        for value in [&first] {
            out[1] += *value;
        }
    }

    #[kernel]
    #[allow(useless_ptr_null_checks, reason = "the pointer is under test")]
    fn is_null(row: [u32; 3], at: usize, out: &mut [u32]) {
        out[0] = row[at] + u32::from(row[at..].as_ptr().is_null());
    }

    assert_eq!(output(2, |out| choose(7, [1, 2, 3], 1, out)), [2, 7]);
    assert_eq!(output(1, |out| is_null([1, 2, 3], 1, out)), [2]);
}

#[test]
fn the_wrappers_of_std_arrive() {
    #[kernel]
    fn square(Reverse(first): Reverse<u8>, value: Wrapping<u16>, out: &mut [u16]) {
        out.copy_from_slice(&[first.into(), (value * value).0]);
    }
    assert_eq!(output(2, |out| square(Reverse(7), Wrapping(0xfffd), out)), [7, 9]);
}

#[test]
fn elements_with_padding_keep_their_layout() -> Result<()> {
    #[kernel]
    fn age(template: Particle<f64>, particles: &mut [Particle<f64>]) {
        let i = global_idx().x;
        if i < particles.len() {
            let particle = &mut particles[i];
            if particle.is_alive {
                particle.age += 1;
                particle.position[i % 3] += 0.5;
            } else {
                *particle = template;
            }
        }
    }
    let dev = Device::best()?;
    let template = Particle { is_alive: true, position: [1.0, 2.0, 3.0], age: 7 };
    let mut particles = dev.upload(&[Particle::default(), template])?;
    age(template, &mut particles).launch(&dev, 2)?;
    assert_eq!(particles.to_vec()?, [template, Particle { is_alive: true, position: [1.0, 2.5, 3.0], age: 8 }]);
    Ok(())
}
