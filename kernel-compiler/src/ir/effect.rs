//! Operations that touch memory or meet other threads.

use super::Value;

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
    /// Updates a number and gives the old one. Its scope is the block in shared memory, and the device elsewhere.
    Atomic {
        op: AtomicOp,
        address: Value,
        value: Value,
        order: MemoryOrder,
    },
    /// Waits for every thread of the block that has not ended, and orders their accesses.
    Barrier,
    /// The same, for the warp.
    WarpBarrier,
    /// Gives `value`, a number or a `bool`, as another lane has it; `lane` is a `u32`. Every lane that has not ended
    /// takes part. A source outside `0..WarpSize` gives the caller's own value, and one that has ended or never
    /// existed an unspecified one.
    Shuffle {
        mode: Shuffle,
        value: Value,
        lane: Value,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// Integers of up to 64 bits wrap.
    Add,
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
            Effect::Atomic { op, address, value, order } => {
                Effect::Atomic { op, address: f(address), value: f(value), order }
            }
            Effect::Barrier | Effect::WarpBarrier => self,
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
        matches!(self, Effect::Barrier | Effect::WarpBarrier | Effect::Shuffle { .. })
    }
}
