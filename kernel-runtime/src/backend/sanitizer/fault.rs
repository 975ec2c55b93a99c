//! What the sanitizer finds, as data. `report/` words it.

use kernel_abi::{Const, Expectation};

use super::{clock::Who, memory::Pointer, registers::Doubt};

pub(super) type Outcome<T = ()> = Result<T, Box<Fault>>;

pub(super) enum Fault {
    Race {
        earlier: Who,
        later: Who,
        pointer: Pointer,
    },
    Unwritten {
        who: Who,
        pointer: Pointer,
    },
    /// Only an atomic store has written it, and nothing orders that before the read.
    MaybeUnwritten {
        store: Who,
        reader: Who,
        pointer: Pointer,
    },
    Misplaced {
        who: Who,
        pointer: Pointer,
        why: Misplaced,
    },
    /// `other` should be at the same meeting.
    Skipped {
        waiter: Who,
        other: Who,
    },
    AbsentLane {
        who: Who,
        doubt: Doubt,
    },
    EndlessWait(Who),
    Unexpected {
        who: Who,
        values: Expectation<Const>,
    },
    Panic {
        who: Who,
        site: u32,
        values: Vec<u128>,
    },
}

/// Why an access is not allowed at its address.
#[derive(Clone, Copy)]
pub(super) enum Misplaced {
    Nowhere,
    Outside { size: usize },
    Misaligned { align: usize },
    ReadOnly,
}
