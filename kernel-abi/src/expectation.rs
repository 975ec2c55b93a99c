//! The conditions that a correct program never violates, and that only the sanitizer checks.

use serde::{Deserialize, Serialize};

use super::{Const, Scalar};

/// One condition for the sanitizer to check. `V` is a value in the IR, and an operand in a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expectation<V> {
    /// The operator on integers would not panic in a debug build.
    NoOverflow(Arithmetic, V, V),
    /// The index or range of a `get_unchecked` fits. `start` and `len` are for the report.
    InBounds { holds: V, start: V, len: V },
    /// The condition of an `assert_unchecked` is true.
    True(V),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    // The amount of these two may have any integer type.
    Shl,
    Shr,
}

impl<V: Copy> Expectation<V> {
    pub fn map<W>(self, mut f: impl FnMut(V) -> W) -> Expectation<W> {
        match self {
            Self::NoOverflow(op, a, b) => Expectation::NoOverflow(op, f(a), f(b)),
            Self::InBounds { holds, start, len } => {
                Expectation::InBounds { holds: f(holds), start: f(start), len: f(len) }
            }
            Self::True(holds) => Expectation::True(f(holds)),
        }
    }
}

impl Expectation<Const> {
    pub fn holds(self) -> bool {
        match self {
            Self::NoOverflow(op, a, b) => !op.overflows(a, b),
            Self::InBounds { holds, .. } | Self::True(holds) => holds.is_true(),
        }
    }
}

impl Arithmetic {
    fn overflows(self, a: Const, b: Const) -> bool {
        type Checked<T> = fn(T, T) -> Option<T>;
        let (signed, unsigned): (Checked<i128>, Checked<u128>) = match self {
            Self::Add => (i128::checked_add, u128::checked_add),
            Self::Sub => (i128::checked_sub, u128::checked_sub),
            Self::Mul => (i128::checked_mul, u128::checked_mul),
            Self::Shl | Self::Shr => return !(0..a.ty().bits().into()).contains(&b.to_i128()),
        };
        let fits = |ty: Scalar, exact: i128| Const::new(ty, exact as u128).to_i128() == exact;
        match a.ty().is_signed() {
            true => signed(a.to_i128(), b.to_i128()).is_none_or(|exact| !fits(a.ty(), exact)),
            false => unsigned(a.bits(), b.bits()).is_none_or(|exact| exact > Const::max_of(a.ty()).bits()),
        }
    }
}
