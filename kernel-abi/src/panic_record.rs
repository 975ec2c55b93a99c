//! The memory through which a thread on a GPU reports its panic.

/// What the first thread of a launch to panic writes. The record starts zeroed, and its address is the first parameter.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct PanicRecord {
    /// The bits [`CLAIMED`](Self::CLAIMED) and [`WARNED`](Self::WARNED), which threads read and write atomically.
    pub state: u32,
    /// The number of the [`PanicMessage`](crate::PanicMessage).
    pub site: u32,
    /// The index of the block that panicked.
    pub block: [u32; 3],
    /// The index of the thread that panicked, within its block.
    pub thread: [u32; 3],
    /// The values that the message formats, each extended with zeros.
    pub values: [u128; Self::MAX_VALUES],
}

impl PanicRecord {
    pub const MAX_VALUES: usize = 8;

    /// The bit that gives the thread that sets it the right to write the other fields.
    pub const CLAIMED: u32 = 1;
    /// The bit that warns waiting threads that another is about to panic.
    pub const WARNED: u32 = 2;

    /// Whether a launch that has ended panicked.
    #[inline]
    pub fn is_claimed(&self) -> bool {
        self.state != 0
    }
}
