//! Tells when the threads that wait in loops will never leave them.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

/// The changes that the current round has made. A round runs every thread until it ends, waits at a barrier or a warp
/// operation, or gives way.
#[derive(Default)]
pub(super) struct Progress {
    /// Whether this round has changed memory that threads share, or has ended a thread.
    pub(super) has_changed: bool,
    pub(super) has_changed_locals: bool,
    /// Hashes of the atomics that this round has read, and of the state of the threads that yielded in it.
    polls: FxHasher,
    state: FxHasher,
    previous: [u64; 2],
    /// The work done since the last round that changed or read anything new.
    idle_work: u64,
}

/// The idle work after which a launch counts as deadlocked. A loop that counts its attempts never repeats its state,
/// and may yet give up. One thread may make a million attempts.
const PATIENCE: u64 = 1 << 25;
const WORK_OF_A_ROUND: u64 = 32;

impl Progress {
    pub(super) fn note_poll(&mut self, pointer: u64, value: u64) {
        self.polls.write_u64(pointer);
        self.polls.write_u64(value);
        self.idle_work += 1;
    }

    pub(super) fn note_state(&mut self, state: impl Hash) {
        state.hash(&mut self.state);
    }

    /// Tells whether the next round would be no different.
    pub(super) fn end_round_stuck(&mut self) -> bool {
        let current = [self.polls.finish(), self.state.finish()];
        let is_idle = !self.has_changed && current[0] == self.previous[0];
        let is_repeat = is_idle && !self.has_changed_locals && current == self.previous;
        let idle_work = if is_idle { self.idle_work + WORK_OF_A_ROUND } else { 0 };
        *self = Self { previous: current, idle_work, ..Self::default() };
        is_repeat || idle_work > PATIENCE
    }
}
