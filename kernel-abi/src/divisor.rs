//! Divisors that the host works out for a launch, and the numbers that turn a division by one into a multiplication.

use super::{Axis, Const, Op, Scalar};

/// One line of a formula, whose value is that of its last line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Number(Scalar, u128),
    Input(Input),
    /// Of earlier lines.
    Apply(Op<u8>),
}

/// Something that is known of the launch as the user made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// At this offset in the parameters.
    Argument(Scalar, u64),
    // These two are `u32`s.
    BlockDim(Axis),
    GridDim(Axis),
}

impl Step {
    /// In a formula, so that it can be worked out on the stack.
    pub const MOST: usize = 16;
}

/// For `N` of 32 or 64: each `n / divisor` of `N` bits is `(n * multiplier + addend) >> N >> shift`, in `2 * N` bits.
///
/// Arch Robison proves it in "N-Bit Unsigned Division Via N-Bit Multiply-Add" (2005).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reciprocal {
    /// Of the divisor's width, and unsigned.
    pub multiplier: Const,
    /// Likewise.
    pub addend: Const,
    pub shift: u32,
}

impl Reciprocal {
    /// Of the magnitude of a formula's value.
    pub fn of_formula(steps: &[Step], input: impl Fn(Input) -> Const) -> Self {
        let mut values = [Const::u32(0); Step::MOST];
        for (line, &step) in steps.iter().enumerate() {
            values[line] = match step {
                Step::Number(ty, bits) => Const::new(ty, bits),
                Step::Input(what) => input(what),
                Step::Apply(op) => {
                    let op = op.map(|earlier| values[usize::from(earlier)]);
                    // No thread gets past an undefined division, so only the type matters.
                    op.evaluate().unwrap_or_else(|| Const::zero(op.result_type(Const::ty)))
                }
            };
        }
        Self::of(values[steps.len() - 1])
    }

    /// Of its magnitude. Nothing is ever divided by zero, which is taken for one.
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
