//! Shows what a launch printed. The compiler's `Scratch::Log` describes the layout.

use crate::{Buffer, Result, code::KernelCode};

/// 16 MiB. A message takes one, and another for each value.
pub(crate) const SLOTS: usize = 1 << 20;

/// One `println!` or the like.
pub struct PrintSite {
    /// Where its text goes.
    pub output: Output,
    /// How many values a thread sends for it.
    pub values: usize,
    /// Formats them.
    pub message: fn(&[u128]) -> String,
}

/// One of the host's standard streams.
#[derive(Clone, Copy)]
pub enum Output {
    /// That of `println!`.
    Stdout,
    /// That of `eprintln!`.
    Stderr,
}

/// Waits for the launch that writes `log`.
pub(crate) fn show(code: &KernelCode, log: &Buffer<u128>) -> Result<()> {
    let header = log.read_start(1)?[0];
    let (asked_for, lost) = (header as u64 as usize, (header >> 64) as u64);
    let slots = log.read_start(asked_for.saturating_add(1).min(SLOTS))?;
    let mut rest = &slots[1..];
    // A zero marks the first message that did not fit.
    while let Some(site) = rest.first().and_then(|&number| code.prints.get((number as usize).checked_sub(1)?))
        && let Some((values, later)) = rest[1..].split_at_checked(site.values)
    {
        // These macros, and not `Write`, so that the test harness captures the text.
        match site.output {
            Output::Stdout => print!("{}", (site.message)(values)),
            Output::Stderr => eprint!("{}", (site.message)(values)),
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
    Ok(())
}
