//! Prints the panics that nothing has asked for, when the process ends.

use std::{
    io::{self, Write},
    sync::{MutexGuard, TryLockError},
    thread,
    time::{Duration, Instant},
};

use super::{ENGINES, Engine, State};
use crate::{ErrorKind, Result, util::lock};

/// The longest that an exiting process waits for launches that may yet panic, since one could run for ever.
const PATIENCE: Duration = Duration::from_secs(5);
/// The longest that an exiting process waits for another thread to unlock a device.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(1);
const MOST_PRINTED: usize = 10;

/// Arranges for the report. Handlers run latest first, so a call after a driver has started comes before its clean-up.
pub(super) fn register() {
    // SAFETY: the handler may run at any time. If there is no room for it, only the report is lost.
    unsafe { libc::atexit(report_all) };
}

/// Reports the panics of every engine. The handler is registered once for each engine, and its first call does all the
/// work.
extern "C" fn report_all() {
    let (engines, deadline) = (std::mem::take(&mut *lock(&ENGINES)), Instant::now() + PATIENCE);
    for engine in engines {
        // Nothing can be done about a closed stderr.
        let _ = engine.report_at_exit(deadline, &mut io::stderr());
    }
}

impl Engine {
    fn report_at_exit(&self, deadline: Instant, out: &mut impl Write) -> io::Result<()> {
        let Some(mut state) = self.lock_soon() else { return Ok(()) };
        // A GPU that is known to be lost has given its error, and one that was inherited by `fork` is the parent's.
        if state.pending.may_hold_panics() && self.backend.enter().is_ok() {
            match self.wait_for_panics(&mut state, deadline) {
                Ok(true) => {}
                Ok(false) => writeln!(
                    out,
                    "warning: the program ended while kernels were running on {}, so their panics are not known; call \
                     `synchronize` first",
                    self.backend
                )?,
                Err(error) if error.kind() == ErrorKind::DeviceLost => writeln!(out, "error: {error}")?,
                // Another library has shut the driver down.
                Err(_) => {}
            }
        }
        let mut unreported = state.tracker.unreported();
        for error in unreported.by_ref().take(MOST_PRINTED) {
            writeln!(out, "error: {error}")?;
            writeln!(
                out,
                "note: the program ended without asking for this error; `synchronize` would have returned it"
            )?;
        }
        match unreported.count() {
            0 => Ok(()),
            more => writeln!(out, "note: {more} more launches on {} failed unnoticed", self.backend),
        }
    }

    fn lock_soon(&self) -> Option<MutexGuard<'_, State>> {
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match self.state.try_lock() {
                Ok(state) => return Some(state),
                Err(TryLockError::Poisoned(poisoned)) => return Some(poisoned.into_inner()),
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => return None,
                Err(TryLockError::WouldBlock) => thread::sleep(POLL_INTERVAL),
            }
        }
    }

    /// Tells whether every launch that can panic has ended by the deadline.
    fn wait_for_panics(&self, state: &mut State, deadline: Instant) -> Result<bool> {
        loop {
            state.drain_idle(&*self.backend, state.order.timelines())?;
            if !state.pending.may_hold_panics() || Instant::now() > deadline {
                return Ok(!state.pending.may_hold_panics());
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}
