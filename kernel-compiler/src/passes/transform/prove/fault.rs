//! Mistakes that tests plant in the prover, to show that the property test would find them. No other build has any.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// Takes `a <= b` for `a < b`.
    OffByOne,
    /// Takes arithmetic for exact.
    IgnoreWrap,
    /// Takes a factor of unknown sign for positive.
    WrongSign,
    /// Forgets that a counter's last increment may wrap.
    LastIncrement,
    /// Rounds a signed division down.
    FloorForTruncation,
    /// Looks at only one of the values that a block may give.
    FirstCaseOnly,
    /// Extends a signed number with zeros.
    NoSignExtension,
    /// Narrows a value that may be negative.
    NarrowNegative,
    /// Narrows a value that needs 33 bits.
    NarrowTooLarge,
    /// Takes a loop's parameter to stay on one side of its first value.
    NoInduction,
    /// Does not require of the launch what it assumed about a size.
    FreeAssumption,
    /// Takes `a != b` for `a > b` and for `a < b`.
    UnequalIsOrdered,
    /// Does not require of the launch that a signed size is not negative.
    NegativeSize,
}

#[cfg(test)]
impl Fault {
    pub(super) const ALL: [Self; 13] = [
        Self::OffByOne,
        Self::IgnoreWrap,
        Self::WrongSign,
        Self::LastIncrement,
        Self::FloorForTruncation,
        Self::FirstCaseOnly,
        Self::NoSignExtension,
        Self::NarrowNegative,
        Self::NarrowTooLarge,
        Self::NoInduction,
        Self::FreeAssumption,
        Self::UnequalIsOrdered,
        Self::NegativeSize,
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
