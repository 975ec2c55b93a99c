//! The faults that the sanitizer finds, as data. `report/` words them.

use kernel_abi::{Const, Expectation};

use super::{clock::ThreadAt, memory::Pointer, registers::Taint};

pub(super) type Outcome<T = ()> = Result<T, Box<Fault>>;

pub(super) enum Fault {
    Race {
        earlier: ThreadAt,
        later: ThreadAt,
        pointer: Pointer,
    },
    Unwritten {
        who: ThreadAt,
        pointer: Pointer,
    },
    /// Shared memory was read that only an atomic store has written, and nothing orders that store before the read.
    MaybeUnwritten {
        store: ThreadAt,
        reader: ThreadAt,
        pointer: Pointer,
    },
    Misplaced {
        who: ThreadAt,
        pointer: Pointer,
        why: Misplaced,
    },
    /// `waiter` is at a barrier or a warp operation that `other` should be at too.
    Skipped {
        waiter: ThreadAt,
        other: ThreadAt,
    },
    AbsentLane {
        who: ThreadAt,
        taint: Taint,
    },
    EndlessWait(ThreadAt),
    Unexpected {
        who: ThreadAt,
        values: Expectation<Const>,
    },
    Panic {
        who: ThreadAt,
        site: u32,
        values: Vec<u128>,
    },
}

/// The reason why an access is not allowed at its address.
#[derive(Clone, Copy)]
pub(super) enum Misplaced {
    Nowhere,
    Outside { size: usize },
    Misaligned { align: usize },
    ReadOnly,
}
