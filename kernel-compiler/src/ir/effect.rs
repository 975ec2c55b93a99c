//! Effects: the operations that touch memory or synchronise with other threads.

use super::{AssemblyId, Atomic, Expectation, Kernel, MemoryOrder, Shuffle, StmtKind, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Loads a value of its result's type. Under a data race, or from memory that nothing wrote, that value is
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
    /// An atomic access to a number of up to 64 bits. Its scope is the device, or in shared memory the block.
    Atomic {
        access: Atomic,
        address: Value,
        order: MemoryOrder,
    },
    /// A memory fence with the device's scope. It is never relaxed.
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
    /// Runs inline PTX or a foreign call, which may do anything. Its operands are in the local memory `frame`.
    Assembly {
        id: AssemblyId,
        frame: Value,
    },
    /// States a condition for the sanitizer to check, and does nothing. Only the sanitizer's copy of a kernel keeps it.
    Expect(Expectation<Value>),
}

impl Effect {
    /// Replaces each operand, in order, with what `f` makes of it.
    #[must_use]
    pub fn map(self, mut f: impl FnMut(Value) -> Value) -> Self {
        match self {
            Effect::Load { address, align } => Effect::Load { address: f(address), align },
            Effect::Store { address, value, align } => Effect::Store { address: f(address), value: f(value), align },
            Effect::Atomic { access, address, order } => {
                Effect::Atomic { address: f(address), access: access.map(f), order }
            }
            Effect::Fence(_) | Effect::Barrier | Effect::WarpBarrier => self,
            Effect::Expect(expectation) => Effect::Expect(expectation.map(f)),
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
        use Effect::*;
        !matches!(self, Load { .. } | Store { .. } | Atomic { .. } | Fence(_) | Expect(_))
    }

    /// Whether the whole block waits here.
    pub fn is_barrier(self) -> bool {
        matches!(self, Effect::Barrier | Effect::Count(_))
    }
}

impl Kernel {
    /// Removes every [`Effect::Expect`], and tells whether there was one.
    pub fn drop_expectations(&mut self) -> bool {
        let mut found = false;
        self.body.walk_mut(&mut |body| {
            let before = body.stmts.len();
            body.stmts.retain(|stmt| !matches!(stmt.kind, StmtKind::Effect { effect: Effect::Expect(_), .. }));
            found |= body.stmts.len() < before;
        });
        found
    }
}
