//! Mistakes that tests plant in tuning, to show that the property test would find them. No other build has any.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// Runs one thread more than the user launched.
    SpareThread,
    /// Lets merged threads start again after a store.
    BailOutLate,
    /// Has all merged threads take the first one's branch.
    FollowFirst,
    /// Leaves a loop's last iteration out of its counter's range.
    ShortRange,
    /// Makes the tests of all merged threads for the first alone.
    LeaderOnly,
    /// Rotates more groups of threads than the launch has.
    RotateSpare,
    /// Does not test that merged threads are on one side of a boundary.
    AlwaysAgree,
    /// Takes arithmetic on a range for one that cannot wrap.
    NeverWraps,
    /// Counts the iterations of a loop whose end is before its start.
    NeverEmpty,
    /// Wraps an index round one element late.
    WrapsLate,
    /// Takes the first thread of a row for one of the row before.
    AnyQuotient,
    /// Delays a converted branch's store past a load of the same buffer.
    StoreLate,
    /// Takes a load out of a branch although its buffer has been written.
    LoadEarly,
    /// Lets a hoisted load start at its buffer's end.
    LoadPastEnd,
    /// Gives all merged threads the same local arrays.
    SharedArrays,
    /// Takes all of a loop's windows to start at the same place in a vector.
    AnyPhase,
    /// Does not test that a window's last vector is in its buffer.
    WindowPastEnd,
    /// Does not require of the launch what an alignment rests on.
    FreeAlignment,
    /// Delays a store past an access to the same bytes.
    StorePastLoad,
    /// Keeps a field's value past a store at another index, which may be the same.
    StaleField,
    /// Takes a thread's last item for inside the data if the others are.
    LastItemUntested,
    /// Takes the structs of any whole warp for adjacent ones.
    AnyStructs,
    /// Loads early from a buffer that the loop writes.
    IgnoreWrites,
    /// Takes the elements that a loop updates for different ones.
    NeverSameElement,
    /// Does not test a batch's last iteration.
    LastUntested,
    /// Lets a partial batch run one iteration past the loop's end.
    RoomForOneMore,
    /// Makes a batch's loads whether or not their guards hold.
    UnguardedLoad,
    /// Takes an index that has wrapped below zero for a large one.
    UnsignedAnchor,
    /// Takes a clamped index for the index itself, without a test.
    NeverClamped,
    /// Lets a load that the kernel may never make lie just past its buffer.
    FenceTooFar,
    /// Loads a row before an outer loop as if that were sure to read it.
    RowAlwaysRead,
    /// Drops a loop that still has iterations after its batches.
    TailAlwaysEnds,
    /// Extends an unsigned running maximum as if it were signed.
    WidenSigned,
    /// Keeps a row in registers although it is written.
    KeepStale,
    /// Uses a kept row in a loop that reads another.
    KeepOtherRow,
    /// Takes a loop's first iterations for all of them.
    SampleIsWhole,
    /// Keeps an array's watermark when the array starts afresh.
    StaleMark,
    /// Takes a store that an iteration may skip for one that leaves no gap.
    SweepSkips,
    /// Takes the arguments of one jump out of a loop for those of all the jumps to its label.
    FirstJumpOnly,
}

#[cfg(test)]
impl Fault {
    /// The faults that the generator of arrays must find.
    pub(super) const OF_ARRAYS: [Self; 4] =
        [Self::StorePastLoad, Self::LastItemUntested, Self::StaleField, Self::AnyStructs];

    /// The faults that the generator of neighbours must find.
    pub(super) const AT_EDGES: &[Self] = &[
        Self::BailOutLate,
        Self::ShortRange,
        Self::LeaderOnly,
        Self::RotateSpare,
        Self::AlwaysAgree,
        Self::NeverWraps,
        Self::NeverEmpty,
        Self::WrapsLate,
        Self::AnyQuotient,
        Self::StoreLate,
        Self::LoadEarly,
        Self::LoadPastEnd,
        Self::SharedArrays,
        Self::AnyPhase,
        Self::WindowPastEnd,
    ];

    pub(super) const ALL: &[Self] = &[
        Self::SpareThread,
        Self::FollowFirst,
        Self::FreeAlignment,
        Self::IgnoreWrites,
        Self::NeverSameElement,
        Self::LastUntested,
    ];
}

#[cfg(test)]
thread_local! {
    pub(super) static PLANTED: std::cell::Cell<Option<Fault>> = const { std::cell::Cell::new(None) };
}

#[cfg(test)]
pub(super) fn planted(fault: Fault) -> bool {
    PLANTED.get() == Some(fault)
}

#[cfg(not(test))]
pub(super) fn planted(_: Fault) -> bool {
    false
}
