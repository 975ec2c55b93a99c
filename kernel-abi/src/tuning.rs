//! What a variant asks of the host beyond its conditions.

use serde::{Deserialize, Serialize};

use crate::{
    Axis, Const, LaunchFacts,
    condition::Conditions,
    divisor::{Divisor, Reciprocal},
};

/// Thread coarsening: each of the GPU's threads does the work of several of the kernel's. The host launches that many
/// times fewer, rounded up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Merging {
    /// The number of threads that are merged along each axis.
    pub factors: [u32; 3],
    pub spacing: Spacing,
    /// The axes along which the kernel asks for its index. The launch must have one thread along the others.
    pub indexed: [bool; 3],
}

impl Merging {
    /// The number of further values that each panic of a merged kernel ends with: the block and the thread to name.
    pub const POSITION: usize = 6;
}

/// The distance between the threads that are merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Spacing {
    Adjacent,
    /// The threads are one GPU block apart, so that each access of a warp is still to neighbouring elements.
    Block,
}

/// A parameter that the host works out at each launch, and passes after all the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Prepared {
    /// The number of threads that the user launched along an axis, as a `u32`.
    Threads(Axis),
    /// The size of the user's block along an axis, as a `u32`.
    BlockDim(Axis),
    // The fields of a `Reciprocal`. They always come together, in this order.
    Multiplier(Divisor),
    Addend(Divisor),
    Shift(Divisor),
    /// A `u32` with a bit for each of these groups of checks, which is set if the launch needs them.
    KeptChecks(Vec<OptionalChecks>),
}

/// Checks that a variant makes only in the launches that fail their conditions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OptionalChecks {
    /// The conditions under which none of the checks can fail.
    pub needless_if: Conditions,
    /// How many of them count in [`Variant::checks_left`](crate::Variant::checks_left).
    pub bounds_checks: usize,
}

impl OptionalChecks {
    fn are_needed(&self, launch: &LaunchFacts<'_>) -> bool {
        self.needless_if.first_failed(launch).is_some()
    }
}

impl Prepared {
    /// Works out the parameter's value. A variant's parameters are evaluated in order, and share one `reciprocal`, which
    /// starts as `None` and spares the second and third fields a division.
    #[inline]
    pub fn evaluate(&self, launch: &LaunchFacts<'_>, reciprocal: &mut Option<Reciprocal>) -> Const {
        const IN_ORDER: &str = "the multiplier comes first";
        match *self {
            Self::Threads(axis) => Const::u32(launch.grid[axis as usize].wrapping_mul(launch.block[axis as usize])),
            Self::BlockDim(axis) => Const::u32(launch.block[axis as usize]),
            Self::Multiplier(ref divisor) => reciprocal.insert(Reciprocal::of(divisor.evaluate(launch))).multiplier,
            Self::Addend(_) => reciprocal.expect(IN_ORDER).addend,
            Self::Shift(_) => Const::u32(reciprocal.expect(IN_ORDER).shift),
            Self::KeptChecks(ref groups) => {
                Const::u32(groups.iter().rev().fold(0, |bits, group| bits << 1 | u32::from(group.are_needed(launch))))
            }
        }
    }

    /// Lists the conditions that this parameter's value depends on.
    pub(crate) fn conditions(&self) -> impl Iterator<Item = &Conditions> {
        let groups = if let Self::KeptChecks(groups) = self { &groups[..] } else { &[] };
        groups.iter().map(|group| &group.needless_if)
    }

    /// Counts the bounds checks that this parameter switches off in a launch.
    pub fn skipped_checks(&self, launch: &LaunchFacts<'_>) -> usize {
        let Self::KeptChecks(groups) = self else { return 0 };
        groups.iter().filter(|group| !group.are_needed(launch)).map(|group| group.bounds_checks).sum()
    }
}
