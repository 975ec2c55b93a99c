//! Small helpers that know nothing of kernels or devices.

pub(crate) mod disk_cache;
mod generation;
pub(crate) mod observe;
mod once_map;
pub(crate) mod scoped_log;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use self::{generation::Generation, once_map::OnceMap};

/// Locks a mutex and ignores poisoning: devices live as long as the process, so one thread's panic must not disable
/// them.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
