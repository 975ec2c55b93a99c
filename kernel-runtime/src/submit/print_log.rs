//! Shows what a launch printed. [`Scratch::Log`](kernel_abi::Scratch::Log) describes the layout.

use std::sync::Arc;

use kernel_abi::Output;

use crate::{
    Result,
    code::KernelCode,
    engine::{Allocation, IfSpoiled},
};

/// The size of a print log in slots, which make 16 MiB. A message takes one slot, and another for each value.
pub(crate) const SLOTS: usize = 1 << 20;

/// The buffer of [`SLOTS`] slots that one launch prints into.
#[derive(Clone)]
pub(crate) struct PrintLog {
    pub(crate) code: &'static KernelCode,
    pub(crate) slots: Arc<Allocation>,
}

impl PrintLog {
    /// Waits for the launch, and prints its messages.
    pub(crate) fn show(&self) -> Result<()> {
        let header = self.read(1)?[0];
        let (asked_for, lost) = (header as u64 as usize, (header >> 64) as u64);
        print(self.code, &self.read(asked_for.saturating_add(1))?, lost);
        Ok(())
    }

    /// Copies the first slots to the host. What a launch printed before it panicked is shown too.
    fn read(&self, count: usize) -> Result<Vec<u128>> {
        let mut slots = vec![0u128; count.min(SLOTS)];
        // SAFETY: the log has at least that many slots, and any bits are a `u128`.
        unsafe { self.slots.read(slots.as_mut_ptr().cast(), self.slots.start, size_of_val(&*slots), IfSpoiled::Read)? };
        Ok(slots)
    }
}

fn print(code: &KernelCode, slots: &[u128], lost: u64) {
    let mut rest = &slots[1..];
    // A zero marks the first message that did not fit.
    while let Some(site) = rest.first().and_then(|&number| code.prints.get((number as usize).checked_sub(1)?))
        && let Some((values, later)) = rest[1..].split_at_checked(site.values)
    {
        // These macros, and not `Write`, so that the test harness captures the text.
        match site.output {
            Output::Stdout => print!("{}", code.format(site.formatter, values)),
            Output::Stderr => eprint!("{}", code.format(site.formatter, values)),
        }
        rest = later;
    }
    if lost > 0 {
        eprintln!(
            "warning: kernel `{}` overflowed its print buffer, and {lost} messages were lost; a launch has room for \
             {SLOTS} messages and values in all, so print from fewer threads",
            code.name
        );
    }
}
