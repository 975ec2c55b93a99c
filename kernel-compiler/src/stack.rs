//! Runs the compiler on stacks of its own. Unoptimised, syn and the front end need more than rustc's 8 MiB
//! for the deepest code that they accept.

use std::thread;

use corosensei::stack::DefaultStack;
use rayon::{ThreadBuilder, ThreadPoolBuildError, ThreadPoolBuilder};

/// The size of each stack, in bytes. Only the pages that are touched take memory.
pub const STACK_SIZE: usize = 64 << 20;

/// Runs `work` on a large stack, but on the calling thread, which is the only one that can use a macro's tokens.
pub fn on_own_stack<R>(work: impl FnOnce() -> R) -> R {
    match DefaultStack::new(STACK_SIZE) {
        Ok(stack) => corosensei::on_stack(stack, work),
        // The caller's stack holds all but the deepest code.
        Err(_) => work(),
    }
}

/// Runs `work` in a rayon pool with a thread for each job, up to one for each core. The threads end before this returns,
/// since a macro's library may be unloaded.
pub(crate) fn on_threads<R: Send>(jobs: usize, work: impl FnOnce() -> R + Send) -> Result<R, ThreadPoolBuildError> {
    let threads = jobs.min(thread::available_parallelism().map_or(1, usize::from));
    let builder = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE);
    builder.build_scoped(ThreadBuilder::run, |pool| pool.install(work))
}
