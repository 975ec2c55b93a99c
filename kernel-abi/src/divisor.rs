//! Divisors that the host works out for a launch, and the numbers that turn a division by one into a multiplication.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Axis, Const, LaunchFacts, Op, ParamSlot, Scalar};

/// An integer of 32 or 64 bits that is the same for a whole launch.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Divisor {
    pub ty: Scalar,
    /// The lines that compute the divisor, whose value is that of the last.
    pub formula: Arc<[Step]>,
}

/// One line of a divisor's formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    Number(Scalar, u128),
    Input(Input),
    /// An operation on the values of earlier lines.
    Apply(Op<u8>),
}

/// A fact of the launch as the user made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Input {
    /// The argument at this offset in the parameters.
    Argument(Scalar, u64),
    // These two are `u32`s.
    BlockDim(Axis),
    GridDim(Axis),
}

impl Step {
    /// The most lines that a formula may have, so that it can be worked out on the stack.
    pub const MOST: usize = 16;
}

impl Divisor {
    pub(crate) fn evaluate(&self, launch: &LaunchFacts<'_>) -> Const {
        let mut values = [Const::u32(0); Step::MOST];
        for (line, &step) in self.formula.iter().enumerate() {
            values[line] = match step {
                Step::Number(ty, bits) => Const::new(ty, bits),
                Step::Input(Input::Argument(ty, offset)) => launch.param(ParamSlot { ty, offset: offset as usize }),
                Step::Input(Input::BlockDim(axis)) => Const::u32(launch.block[axis as usize]),
                Step::Input(Input::GridDim(axis)) => Const::u32(launch.grid[axis as usize]),
                Step::Apply(op) => {
                    let op = op.map(|earlier| values[usize::from(earlier)]);
                    // No thread gets past an undefined division, so only the type matters.
                    op.evaluate().unwrap_or_else(|| Const::zero(op.result_type(Const::ty)))
                }
            };
        }
        values[self.formula.len() - 1]
    }
}

/// The numbers that divide by multiplying. With `N` of 32 or 64, each `n / divisor` of `N` bits is
/// `(n * multiplier + addend) >> N >> shift`, computed in `2 * N` bits.
///
/// Arch Robison proves it in "N-Bit Unsigned Division Via N-Bit Multiply-Add" (2005).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reciprocal {
    /// An unsigned integer of the divisor's width.
    pub multiplier: Const,
    /// An unsigned integer of the divisor's width.
    pub addend: Const,
    pub shift: u32,
}

impl Reciprocal {
    /// Finds the reciprocal of a divisor's magnitude. Nothing is ever divided by zero, which is taken for one.
    pub fn of(divisor: Const) -> Self {
        let (ty, divisor) = (divisor.ty().to_unsigned(), divisor.to_i128().unsigned_abs().max(1));
        let shift = divisor.ilog2();
        let scale = 1u128 << (ty.bits() + shift);
        // For a power of two the quotient would be a bit too wide, and one less serves when it is rounded down.
        let below = (scale - 1) / divisor;
        let excess = (below + 1) * divisor - scale;
        let (multiplier, addend) = if (1..=1 << shift).contains(&excess) { (below + 1, 0) } else { (below, below) };
        Self { multiplier: Const::new(ty, multiplier), addend: Const::new(ty, addend), shift }
    }
}
