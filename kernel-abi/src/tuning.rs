//! What a tuned variant asks of the host beyond its conditions.

use serde::{Deserialize, Serialize};

use crate::{
    Axis, Const, LaunchFacts,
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
        }
    }
}
