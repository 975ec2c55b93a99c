//! A log of what a thread does inside a closure, for traces that may be nested.

use std::{cell::RefCell, thread::LocalKey};

/// The entries since this thread's outermost trace began, and a state that lasts as long.
pub(crate) struct ScopedLog<T, S = ()> {
    depth: usize,
    entries: Vec<T>,
    state: S,
}

type Key<T, S> = &'static LocalKey<RefCell<ScopedLog<T, S>>>;

impl<T: Clone + 'static, S: Default + 'static> ScopedLog<T, S> {
    pub(crate) const fn new(state: S) -> RefCell<Self> {
        RefCell::new(Self { depth: 0, entries: Vec::new(), state })
    }

    /// Runs `work`, and gives what it added.
    pub(crate) fn during<R>(key: Key<T, S>, work: impl FnOnce() -> R) -> (R, Vec<T>) {
        /// A guard that ends the trace, even if its closure panics.
        struct Scope<T: 'static, S: Default + 'static>(Key<T, S>);

        impl<T, S: Default> Drop for Scope<T, S> {
            fn drop(&mut self) {
                self.0.with_borrow_mut(|log| {
                    log.depth -= 1;
                    if log.depth == 0 {
                        (log.entries, log.state) = Default::default();
                    }
                });
            }
        }

        let (start, _scope) = key.with_borrow_mut(|log| {
            log.depth += 1;
            (log.entries.len(), Scope(key))
        });
        (work(), key.with_borrow(|log| log.entries[start..].to_vec()))
    }

    /// Lets `change` at the entries and the state, if this thread is tracing.
    #[inline]
    pub(crate) fn update(key: Key<T, S>, change: impl FnOnce(&mut Vec<T>, &mut S)) {
        // The log is gone in the destructor of another thread-local, and then nothing is tracing.
        let _ = key.try_with(|log| {
            let log = &mut *log.borrow_mut();
            if log.depth > 0 {
                change(&mut log.entries, &mut log.state);
            }
        });
    }
}
