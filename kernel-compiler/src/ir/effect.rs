//! Operations that touch memory or meet other threads.

use super::{AssemblyId, Scalar, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Gives a value of its result's type. Under a data race, or from memory that nothing wrote, that value is
    /// unspecified but fixed: every use sees the same one. `align` is in bytes, and is at least the type's size.
    Load {
        address: Value,
        align: u32,
    },
    Store {
        address: Value,
        value: Value,
        align: u32,
    },
    /// Of a number of up to 64 bits. Its scope is the block in shared memory, and the device elsewhere.
    Atomic {
        access: Atomic,
        address: Value,
        order: MemoryOrder,
    },
    /// With the device's scope. It is never relaxed.
    Fence(MemoryOrder),
    /// Waits for every thread of the block that has not ended, and orders their accesses.
    Barrier,
    /// A barrier that gives, as a `u32`, the number of threads whose operand is true.
    Count(Value),
    /// A barrier for the warp.
    WarpBarrier,
    /// Gives a `u64` with a bit for each lane whose operand is true. Every lane that has not ended takes part.
    Ballot(Value),
    /// Gives `value`, a number or a `bool`, as another lane has it; `lane` is a `u32`. Every lane that has not ended
    /// takes part. A source outside `0..WarpSize` gives the caller's own value, and one that has ended or never
    /// existed an unspecified one.
    Shuffle {
        mode: Shuffle,
        value: Value,
        lane: Value,
    },
    /// Its operands are read from and written to the local memory `frame`. It may do anything else too.
    Assembly {
        id: AssemblyId,
        frame: Value,
    },
}

/// All but a store give the old value. `V` is a value in the IR, and whatever stands for one in a back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic<V = Value> {
    /// It never releases.
    Load,
    /// It never acquires.
    Store(V),
    Update(AtomicOp, V),
    /// Of integers. It never fails spuriously.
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

    /// The value that it may write.
    pub fn written(self) -> Option<V> {
        match self {
            Atomic::Load => None,
            Atomic::Store(value) | Atomic::Update(_, value) | Atomic::CompareExchange { new: value, .. } => Some(value),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Swap,
    /// Integers wrap.
    Add,
    // Of integers.
    And,
    Or,
    Xor,
    // These two change nothing if either side is NaN. -0.0 is less than 0.0.
    Min,
    Max,
    // Of floats. A NaN loses to a number.
    NanMin,
    NanMax,
    /// Of unsigned integers: `if old >= limit { 0 } else { old + 1 }`.
    Inc,
    /// Of unsigned integers: `if old == 0 || old > limit { limit } else { old - 1 }`.
    Dec,
}

impl AtomicOp {
    pub const ALL: [Self; 11] = {
        use AtomicOp::*;
        [Swap, Add, And, Or, Xor, Min, Max, NanMin, NanMax, Inc, Dec]
    };

    /// The method of `Atomic` that does it.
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

    /// Whether it exists for this type of number.
    pub fn takes(self, ty: Scalar) -> bool {
        match self {
            AtomicOp::Swap | AtomicOp::Add | AtomicOp::Min | AtomicOp::Max => true,
            AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => ty.is_int(),
            AtomicOp::NanMin | AtomicOp::NanMax => ty.is_float(),
            AtomicOp::Inc | AtomicOp::Dec => ty.is_unsigned(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOrder {
    Relaxed,
    Release,
    Acquire,
    AcqRel,
    SeqCst,
}

/// How a shuffle's operand `n` names the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

impl Effect {
    /// The same effect on other operands, which are visited in order.
    #[must_use]
    pub fn map(self, mut f: impl FnMut(Value) -> Value) -> Self {
        match self {
            Effect::Load { address, align } => Effect::Load { address: f(address), align },
            Effect::Store { address, value, align } => Effect::Store { address: f(address), value: f(value), align },
            Effect::Atomic { access, address, order } => {
                Effect::Atomic { address: f(address), access: access.map(f), order }
            }
            Effect::Fence(_) | Effect::Barrier | Effect::WarpBarrier => self,
            Effect::Count(vote) => Effect::Count(f(vote)),
            Effect::Ballot(vote) => Effect::Ballot(f(vote)),
            Effect::Assembly { id, frame } => Effect::Assembly { id, frame: f(frame) },
            Effect::Shuffle { mode, value, lane } => Effect::Shuffle { mode, value: f(value), lane: f(lane) },
        }
    }

    pub fn for_each_operand(self, mut f: impl FnMut(Value)) {
        let _ = self.map(|operand| {
            f(operand);
            operand
        });
    }

    /// Whether threads wait for each other here, so that it must never be copied or put under a new condition.
    pub fn is_convergent(self) -> bool {
        !matches!(self, Effect::Load { .. } | Effect::Store { .. } | Effect::Atomic { .. } | Effect::Fence(_))
    }

    /// Whether the whole block waits here.
    pub fn is_barrier(self) -> bool {
        matches!(self, Effect::Barrier | Effect::Count(_))
    }
}
