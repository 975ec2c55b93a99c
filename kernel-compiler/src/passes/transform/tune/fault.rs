//! Mistakes that tests plant in tuning, to show that the property test would find them. No other build has any.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// Runs one thread more than the user launched.
    SpareThread,
    /// Lets merged threads start again after a store.
    BailOutLate,
    /// Has all merged threads take the first one's branch.
    FollowFirst,
    /// Does not require of the launch what an alignment rests on.
    FreeAlignment,
    /// Delays a store past an access to the same bytes.
    StorePastLoad,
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
    /// Keeps a row in registers although it is written.
    KeepStale,
    /// Uses a kept row in a loop that reads another.
    KeepOtherRow,
}

#[cfg(test)]
impl Fault {
    /// The faults that the generator of arrays must find.
    pub(super) const OF_ARRAYS: [Self; 2] = [Self::StorePastLoad, Self::AnyStructs];

    pub(super) const ALL: [Self; 7] = [
        Self::SpareThread,
        Self::BailOutLate,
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
