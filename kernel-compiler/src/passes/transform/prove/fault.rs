//! Mistakes that tests plant in the prover, to show that the property test would find them. No other build has any.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::passes::transform) enum Fault {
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
    /// Takes a guard that held when a flag was set to hold in later trips, although its values change.
    FlagKeepsEveryGuard,
    /// Forgets that a flag may still have its first value.
    FlagIgnoresStart,
    /// Takes a stride that doubles for a power of two, whatever it starts as.
    PowerFromAnyStart,
    /// Takes any multiple of a power of two for one.
    PowerByAnyFactor,
    /// Takes `1 << (s + 1)` for twice `1 << s`, and `len` for twice `len / 2`, whatever their values.
    StrideNeverWraps,
    /// Takes `i ^ stride` to lie in the same group of `stride` numbers as `i`.
    BitStaysInItsGroup,
    /// Takes `a | b` to be at most the greater operand.
    OrIsMax,
    /// Forgets that a loop's parameter gets the first value of another that it changes places with.
    OwnStartOnly,
    /// Reads the first field of a table's entries for a load of any field.
    FirstColumnOnly,
    /// Narrows a shift whose amount may be 32 or more.
    NarrowAnyShift,
    /// Switches all optional checks by the conditions of the first.
    OneBitForAll,
    /// Takes a signed conversion that is below a limit not to have saturated.
    NeverTooLow,
    /// Takes a 32-bit conversion for the 64-bit one in a filter, however large it is.
    NeverSaturates,
    /// Lets the limit that neighbouring indices share wrap below zero.
    SharedLimitWraps,
    /// Compares only the low halves of indices in a filter.
    IgnoreHighHalves,
}

#[cfg(test)]
impl Fault {
    pub(super) const GENERAL: [Self; 14] = [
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
        Self::OneBitForAll,
    ];

    /// The faults that only the kernels of `tests/idioms.rs` are likely to show.
    pub(super) const IN_IDIOMS: [Self; 10] = [
        Self::FlagKeepsEveryGuard,
        Self::FlagIgnoresStart,
        Self::PowerFromAnyStart,
        Self::PowerByAnyFactor,
        Self::StrideNeverWraps,
        Self::BitStaysInItsGroup,
        Self::OrIsMax,
        Self::OwnStartOnly,
        Self::FirstColumnOnly,
        Self::NarrowAnyShift,
    ];

    /// The faults that only the kernels of `tests/gathers.rs` are likely to show.
    pub(super) const IN_GATHERS: [Self; 4] =
        [Self::NeverTooLow, Self::NeverSaturates, Self::SharedLimitWraps, Self::IgnoreHighHalves];
}

#[cfg(test)]
thread_local! {
    pub(super) static PLANTED: std::cell::Cell<Option<Fault>> = const { std::cell::Cell::new(None) };
}

#[cfg(test)]
pub(in crate::passes::transform) fn planted(fault: Fault) -> bool {
    PLANTED.get() == Some(fault)
}

#[cfg(not(test))]
pub(in crate::passes::transform) fn planted(_: Fault) -> bool {
    false
}
