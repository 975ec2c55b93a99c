//! Every error that the passes can report, and its message.

use kernel_tools::Gfx;

use super::{
    memory_limits::{MAX_LOCAL_ON_AMD, MAX_SHARED},
    races::{Conflict, Race},
};
use crate::{
    diagnostic::{Blame, Diagnostic},
    ir::{Architecture, BrokenRule, Memory, Sm, VerifyError},
    source::Loc,
};

#[derive(Debug)]
pub(in crate::passes) enum PassError {
    DivergentBarrier { at: Loc, cause: Loc },
    SplitWarp { at: Loc, cause: Loc },
    Race(Race),
    UnrollTooLarge { at: Loc, limit: u64 },
    TooMuchShared { largest: Memory, total: u64 },
    TooMuchLocal { largest: Memory, total: u64, limit: u64 },
    PtxOnAmd { at: Loc, gfx: Gfx },
    Lacks { at: Loc, what: &'static str, needed: Sm, architecture: Architecture },
    InvalidIr(VerifyError),
}

impl From<PassError> for Diagnostic {
    fn from(error: PassError) -> Self {
        match error {
            PassError::DivergentBarrier { at, cause } => Diagnostic::new(
                at,
                "whether a thread reaches this barrier depends on its index, but all threads of a block that \
                 have not returned must reach the same call; move the call out of the condition, or give the loop the \
                 same number of iterations in every thread",
            )
            .with_note(cause, "this condition depends on the thread's index"),
            PassError::SplitWarp { at, cause } => Diagnostic::new(
                at,
                "some lanes of a warp would wait at this call while others wait at another, but all that have not \
                 returned must reach the same warp operation; move the call out of the condition, or give the whole \
                 warp one condition with `warp::any`",
            )
            .with_note(cause, "this condition differs between the lanes of a warp"),
            PassError::Race(Race { place, write, other, conflict }) => {
                let (writer, thread) = (&write.thread, &other.thread);
                let unordered = format!("reads `{place}` here, and no barrier parts that from thread {writer}'s write");
                let (fault, fix) = match conflict {
                    Conflict::Read => (unordered, "call `sync_threads()` between the two"),
                    Conflict::ReadInAnotherIteration => (
                        format!("{unordered} in another iteration"),
                        "call `sync_threads()` at the end of the loop's body",
                    ),
                    Conflict::Write => (
                        format!("writes `{place}` here, and thread {writer} writes another value to it"),
                        "let one thread write it, use an `Atomic`, or call `sync_threads()` between the two",
                    ),
                };
                Diagnostic::new(other.at, format!("data race on shared memory: thread {thread} {fault}; {fix}"))
                    .with_note(write.at, format!("thread {writer} writes `{place}` here"))
            }
            PassError::UnrollTooLarge { at, limit } => Diagnostic::new(
                at,
                format!(
                    "unrolling this loop would give more than {limit} operations; unroll it in part, as with \
                     `#[unroll(4)]`, or remove the attribute"
                ),
            ),
            PassError::TooMuchShared { largest, total } => Diagnostic::new(
                largest.at,
                format!(
                    "this kernel needs {total} bytes of shared memory, {} of them here, but a block can have \
                     {MAX_SHARED} (48 KiB); use smaller or fewer `shared` arrays",
                    largest.size
                ),
            ),
            PassError::TooMuchLocal { largest, total, limit } => Diagnostic::new(
                largest.at,
                format!(
                    "this kernel needs {total} bytes of local variables, {} of them here, but a thread can have \
                     {limit} ({} KiB){}; use a smaller array, or pass a buffer",
                    largest.size,
                    limit >> 10,
                    if limit == MAX_LOCAL_ON_AMD { " on an AMD GPU" } else { "" },
                ),
            ),
            PassError::PtxOnAmd { at, gfx } => Diagnostic::new(
                at,
                format!(
                    "only NVIDIA's GPUs run `ptx!` and linked functions, but this kernel is also compiled for {gfx}; \
                     put this under `if kernel_runtime::target::is_nvidia()`, or give the kernel its own list, \
                     as in `arch = [\"sm_70\"]`"
                ),
            ),
            PassError::Lacks { at, what, needed, architecture } => Diagnostic::new(
                at,
                format!(
                    "{what} needs {needed}, but this kernel is compiled for {architecture}; give the kernel \
                     `arch = [\"{needed}\"]`"
                ),
            ),
            PassError::InvalidIr(VerifyError { at, rule: BrokenRule::ReadOnly(name) }) => {
                let message = format!(
                    "this may write to `{name}`, which is read-only; \
                     write only through a pointer that comes from a `&mut`, or use an `Atomic`"
                );
                Diagnostic { blame: Blame::MaybeRust, ..Diagnostic::new(at, message) }
            }
            // The front end assumes a well-typed program, so this is our fault only if rustc finds none.
            PassError::InvalidIr(error) => {
                let message =
                    format!("internal error in the kernel compiler, please report it with this kernel: {error}");
                Diagnostic { blame: Blame::MaybeRust, ..Diagnostic::new(error.at, message) }
            }
        }
    }
}
