//! A stack of the compiler's own. Unoptimised, syn and the front end need more than rustc's 8 MiB at their limits.

use corosensei::stack::DefaultStack;

/// Only the pages that are touched take memory.
pub const STACK_SIZE: usize = 64 << 20;

/// Stays on the calling thread, which is the only one that can use a macro's tokens.
pub fn on_own_stack<R>(work: impl FnOnce() -> R) -> R {
    match DefaultStack::new(STACK_SIZE) {
        Ok(stack) => corosensei::on_stack(stack, work),
        // The caller's stack holds all but the deepest code.
        Err(_) => work(),
    }
}
