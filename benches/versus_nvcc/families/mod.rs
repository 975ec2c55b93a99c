//! The kernels, by family. A family's file has its kernels and their cases, and the `.cu` beside it has their twins.
//!
//! To add one, give the kernel, the twin and the case one name, and list it in the family.

#![forbid(unsafe_code)]
#![allow(clippy::needless_range_loop, reason = "the loops mirror the twins'")]

/// `family!("twins.cu": saxpy FromLaunch, gather FromData)` declares `FAMILY`, with those cases, and its tests.
macro_rules! family {
    ($twins:literal: $($name:ident $indices:ident),*) => {
        pub const FAMILY: Family = Family {
            file: $twins,
            twins: include_str!($twins),
            cases: &[$(Case { name: stringify!($name), indices: Indices::$indices, run: $name }),*],
        };

        #[test]
        fn every_kernel_agrees_with_its_reference() {
            super::super::tests::check_every_case(&FAMILY, &kernel_runtime::Device::best().unwrap());
        }

        #[test]
        fn the_sanitizer_finds_nothing() {
            super::super::tests::check_every_case(&FAMILY, &kernel_runtime::Device::sanitizer());
        }
    };
}

mod algebra;
mod astronomy;
mod awkward;
mod chemistry;
pub mod collectives;
mod databases;
pub mod elementwise;
mod engineering;
mod finance;
mod fluids;
mod games;
mod genomics;
mod geospatial;
mod images;
mod imaging;
mod inference;
pub mod matrices;
mod medicine;
pub mod networks;
mod optimisation;
mod particles;
pub mod points;
pub mod products;
mod rendering;
mod signals;
mod simulation;
mod sparse;
mod speech;
mod statistics;
pub mod stencils;
mod storage;
mod training;
mod video;
mod vision;
mod weather;

use std::fmt;

pub use self::{elementwise::SAXPY_LEN, networks::SOFTMAX_SHAPE};
use super::{
    Result,
    agreement::Agreement,
    contest::{Contest, Outcome, Plan, Work},
    data::{Data, Sample},
    params::{Argument, Param, params},
    threads::Threads,
};

pub const FAMILIES: &[Family] = &[
    elementwise::FAMILY,
    collectives::FAMILY,
    stencils::FAMILY,
    matrices::FAMILY,
    products::FAMILY,
    networks::FAMILY,
    sparse::FAMILY,
    points::FAMILY,
    finance::FAMILY,
    rendering::FAMILY,
    awkward::FAMILY,
    images::FAMILY,
    video::FAMILY,
    fluids::FAMILY,
    particles::FAMILY,
    training::FAMILY,
    inference::FAMILY,
    genomics::FAMILY,
    databases::FAMILY,
    imaging::FAMILY,
    signals::FAMILY,
    algebra::FAMILY,
    simulation::FAMILY,
    weather::FAMILY,
    astronomy::FAMILY,
    vision::FAMILY,
    statistics::FAMILY,
    chemistry::FAMILY,
    engineering::FAMILY,
    speech::FAMILY,
    geospatial::FAMILY,
    medicine::FAMILY,
    games::FAMILY,
    optimisation::FAMILY,
    storage::FAMILY,
];

pub struct Family {
    /// The name of the twins' file.
    file: &'static str,
    /// The source of the twins. It is embedded, so that the binary can be copied to a machine without the sources.
    pub twins: &'static str,
    pub cases: &'static [Case],
}

impl Family {
    pub fn name(&self) -> &'static str {
        self.file.trim_end_matches(".cu")
    }

    /// Returns the whole source that nvcc compiles.
    pub fn source(&self) -> String {
        [include_str!("prelude.cuh"), self.twins].concat()
    }
}

pub struct Case {
    pub name: &'static str,
    pub indices: Indices,
    pub run: fn(&mut Contest) -> Result<Outcome>,
}

/// The origin of a kernel's indices, which decides whether they can be proven in bounds.
#[derive(Clone, Copy, PartialEq)]
pub enum Indices {
    FromLaunch,
    /// The indices come from the data, so some checks must stay.
    FromData,
    /// The indices come from the launch, but the prover's bound on one is too loose, so the `partial` variant runs.
    LooselyBound,
}

impl fmt::Display for Indices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::FromLaunch => "launch",
            Self::FromData => "data",
            Self::LooselyBound => "loose",
        })
    }
}

/// Formats a number, as `2^26` if it is a large power of two.
fn count(number: usize) -> String {
    if number.is_power_of_two() && number > 1 << 14 { format!("2^{}", number.ilog2()) } else { number.to_string() }
}

/// Formats a shape, such as `2^16 × 1024`.
fn extent<const N: usize>(axes: [usize; N]) -> String {
    axes.map(count).join(" × ")
}
