//! The reasons for which a launch is refused, with their messages.

use std::fmt;

use crate::hardware::{MAX_AXIS_ON_AMD, MAX_BLOCK, MAX_GRID, MAX_THREADS};

/// The reason why a launch did not start.
#[derive(Debug, PartialEq)]
pub(crate) enum Refusal {
    ForeignBuffer { owner: String, target: String },
    WrongBlock { fixed: [u32; 3], given: [usize; 3] },
    BlockTooLarge { given: [usize; 3] },
    TooManyRegisters { threads: u32, most: u32 },
    GridTooLarge { blocks: [usize; 3] },
    TooManyThreads { threads: [usize; 3] },
    AxisTooLong { threads: [u64; 3] },
    NotResident { blocks: u64, threads: u32, most: usize },
    TooMuchShared { fixed: usize, dynamic: u128, most: usize },
    WaitsForOwnWarp { at: &'static str },
    NeedsNvidia { at: &'static str },
    TooLargeForSanitizer { most: u64 },
    WouldHang { failed_condition: Option<Box<str>> },
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::ForeignBuffer { owner, target } => write!(
                f,
                "it was given a buffer of another device, {owner}, but is to run on {target}; upload the data there"
            ),
            Refusal::WrongBlock { fixed, given } => write!(
                f,
                "its block is fixed at {fixed:?} threads, but the grid has blocks of {given:?}; pass that block, or \
                 just a number of threads"
            ),
            Refusal::BlockTooLarge { given } => write!(
                f,
                "a block of {given:?} threads is too large; the limit is {MAX_THREADS} in all, and {MAX_BLOCK:?} \
                 along each axis"
            ),
            Refusal::TooManyRegisters { threads, most } => write!(
                f,
                "a block of {threads} threads is too large, since this GPU has registers for only {most} of them; \
                 use a block of at most that many, or fix it with `#[kernel(block = ..)]`"
            ),
            Refusal::NotResident { blocks, threads, most } => write!(
                f,
                "`grid::sync()` needs all {blocks} blocks to run at once, but this device holds at most {most} blocks \
                 of {threads} threads; launch no more than that, and let each thread loop over the work"
            ),
            Refusal::TooMuchShared { fixed, dynamic, most } => write!(
                f,
                "a block needs {dynamic} bytes of shared memory for its `#[shared]` parameters and {fixed} for the rest, \
                 but this device has {most}; use shorter ones, of at most {} bytes in all",
                most.saturating_sub(*fixed)
            ),
            Refusal::TooLargeForSanitizer { most } => {
                write!(f, "the sanitizer can follow at most {most} blocks of it; check a smaller launch")
            }
            Refusal::WouldHang { failed_condition } => {
                write!(
                    f,
                    "it could panic, and its other threads would then wait for ever at a `Barrier`, or at another \
                     `ptx!` with the option `waits`; "
                )?;
                match failed_condition {
                    Some(condition) => write!(f, "it keeps its checks because {condition}"),
                    None => write!(f, "use `get` or `get_unchecked` for the checks that `cargo kernel explain` lists"),
                }
            }
            Refusal::NeedsNvidia { at } => {
                write!(f, "only an NVIDIA GPU can run the `ptx!` or the linked call at {at}")
            }
            Refusal::WaitsForOwnWarp { at } => write!(
                f,
                "in the loop at {at} a lane waits for another of its own warp, which never ends on an AMD GPU, where \
                 they run in lockstep; let one lane of each warp wait, or use an atomic update in place of a lock"
            ),
            Refusal::GridTooLarge { blocks } => {
                write!(f, "a grid of {blocks:?} blocks is too large; the limit along each axis is {MAX_GRID:?}")
            }
            Refusal::AxisTooLong { threads } => write!(
                f,
                "its blocks hold {threads:?} threads in all, but an AMD GPU runs at most {MAX_AXIS_ON_AMD} along each \
                 axis; let each thread do more, or use another axis too"
            ),
            Refusal::TooManyThreads { threads } => write!(
                f,
                "a launch of {threads:?} threads is too large for a grid of at most {MAX_GRID:?} blocks; let each \
                 thread do more"
            ),
        }
    }
}
