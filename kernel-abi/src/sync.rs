//! Atomics and shuffles.

use serde::{Deserialize, Serialize};

use super::Scalar;

/// An atomic access. All but a store give the old value. `V` is a value in the IR, or a back end's operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Atomic<V> {
    /// A load, whose order never releases.
    Load,
    /// A store, whose order never acquires.
    Store(V),
    Update(AtomicOp, V),
    /// A compare-and-swap of integers, which never fails spuriously.
    CompareExchange {
        expected: V,
        new: V,
    },
}

impl<V: Copy> Atomic<V> {
    pub fn map<W>(self, mut f: impl FnMut(V) -> W) -> Atomic<W> {
        match self {
            Atomic::Load => Atomic::Load,
            Atomic::Store(value) => Atomic::Store(f(value)),
            Atomic::Update(op, value) => Atomic::Update(op, f(value)),
            Atomic::CompareExchange { expected, new } => Atomic::CompareExchange { expected: f(expected), new: f(new) },
        }
    }

    /// The value that the access may write.
    pub fn written(self) -> Option<V> {
        match self {
            Atomic::Load => None,
            Atomic::Store(value) | Atomic::Update(_, value) | Atomic::CompareExchange { new: value, .. } => Some(value),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AtomicOp {
    Swap,
    /// Integers wrap.
    Add,
    // These three take only integers.
    And,
    Or,
    Xor,
    // These two change nothing if either side is NaN. -0.0 is less than 0.0.
    Min,
    Max,
    // These two take only floats. A NaN loses to a number.
    NanMin,
    NanMax,
    /// Increments an unsigned integer: `if old >= limit { 0 } else { old + 1 }`.
    Inc,
    /// Decrements an unsigned integer: `if old == 0 || old > limit { limit } else { old - 1 }`.
    Dec,
}

impl AtomicOp {
    pub const ALL: [Self; 11] = {
        use AtomicOp::*;
        [Swap, Add, And, Or, Xor, Min, Max, NanMin, NanMax, Inc, Dec]
    };

    /// The name of the method of `Atomic` that does this update.
    pub fn method(self) -> &'static str {
        match self {
            AtomicOp::Swap => "swap",
            AtomicOp::Add => "fetch_add",
            AtomicOp::And => "fetch_and",
            AtomicOp::Or => "fetch_or",
            AtomicOp::Xor => "fetch_xor",
            AtomicOp::Min => "fetch_min",
            AtomicOp::Max => "fetch_max",
            AtomicOp::NanMin => "fetch_nanmin",
            AtomicOp::NanMax => "fetch_nanmax",
            AtomicOp::Inc => "fetch_inc",
            AtomicOp::Dec => "fetch_dec",
        }
    }

    /// Whether this update exists for this type of number.
    pub fn takes(self, ty: Scalar) -> bool {
        match self {
            AtomicOp::Swap | AtomicOp::Add | AtomicOp::Min | AtomicOp::Max => true,
            AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => ty.is_int(),
            AtomicOp::NanMin | AtomicOp::NanMax => ty.is_float(),
            AtomicOp::Inc | AtomicOp::Dec => ty.is_unsigned(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryOrder {
    Relaxed,
    Release,
    Acquire,
    AcqRel,
    SeqCst,
}

/// How a shuffle's operand `n` names the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shuffle {
    /// Lane `n`.
    Index,
    /// `Lane - n`, without wrapping.
    Up,
    /// `Lane + n`, without wrapping.
    Down,
    /// `Lane ^ n`.
    Xor,
}
