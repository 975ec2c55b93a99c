//! Keeps the runtime usable in a child of `fork`, which has its parent's memory but only the thread that forked.

/// Installs the handlers, if this is the first call.
pub(crate) fn register() {
    #[cfg(unix)]
    handlers::register();
}

/// The handlers that run around a `fork`. The locks are held across the fork, or the child could inherit one from a
/// thread that it lacks.
#[cfg(unix)]
mod handlers {
    use std::{cell::Cell, sync::Once};

    use crate::{backend::cpu::PoolLock, engine::AllLocked, util::Generation};

    thread_local!(static HELD: Cell<Option<(AllLocked, PoolLock)>> = const { Cell::new(None) });

    pub(super) fn register() {
        static REGISTERED: Once = Once::new();
        // SAFETY: the handlers only lock and unlock, and no code that could fork runs under those locks.
        REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) });
    }

    extern "C" fn before() {
        // A launch takes them in this order too.
        let _ = HELD.try_with(|held| held.set(Some((AllLocked::new(), PoolLock::new()))));
    }

    extern "C" fn in_parent() {
        drop(HELD.try_with(Cell::take));
    }

    extern "C" fn in_child() {
        Generation::advance();
        if let Ok(Some((_engines, pool))) = HELD.try_with(Cell::take) {
            pool.forget_threads();
        }
    }
}
