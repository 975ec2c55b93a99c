//! The state of a decoupled look-back: scratch memory in which blocks publish values for later blocks.
//!
//! It never needs clearing. Each 32 bits of a value share one atomic word with the launch's epoch, so a reader can tell
//! a new word from one that an earlier launch left, and needs no fence.

use std::cell::RefCell;

use kernel_runtime::{Buffer, Device, Queue, device};

use crate::Result;

#[device]
pub(crate) mod cells {
    use kernel_runtime::prelude::*;

    pub(crate) const MAX_WORDS: usize = 32;

    pub(crate) const fn words_in<T>() -> usize {
        size_of::<T>().div_ceil(4)
    }

    pub(crate) fn publish<T: Element>(state: &[Atomic<u64>], epoch: u32, cell: usize, value: T) {
        let words: [u32; MAX_WORDS] = kernel_runtime::words::split(value);
        #[unroll]
        for word in 0..words_in::<T>() {
            state[cell * words_in::<T>() + word].store(u64::from(epoch) << 32 | u64::from(words[word]), Relaxed);
        }
    }

    /// Waits until a cell is published, and returns its value. Its writer must have a lower [block
    /// number](crate::ticket::block_number), or this could deadlock.
    pub(crate) fn wait_for<T: Element>(state: &[Atomic<u64>], epoch: u32, cell: usize) -> T {
        loop {
            let (mut words, mut is_new) = ([0; MAX_WORDS], true);
            #[unroll]
            for word in 0..words_in::<T>() {
                let tagged = state[cell * words_in::<T>() + word].load(Relaxed);
                words[word] = tagged as u32;
                is_new &= (tagged >> 32) as u32 == epoch;
            }
            if is_new {
                return kernel_runtime::words::join(words);
            }
        }
    }
}

struct LookBackState {
    queue: usize,
    words: Buffer<u64>,
    /// The latest epoch that any word can have.
    epoch: u32,
}

thread_local! {
    /// The cached state of each queue. Queues do not share one, since work that writes the same buffer cannot overlap.
    static STATES: RefCell<Vec<LookBackState>> = const { RefCell::new(Vec::new()) };
}

/// Calls `launch` with a buffer for `count` cells of `T` and the ticket counter, and with an epoch that no word of it
/// has.
pub(crate) fn with_state<T>(
    on: &impl Queue,
    count: usize,
    launch: impl FnOnce(&mut Buffer<u64>, u32) -> Result<()>,
) -> Result<()> {
    const { assert!(cells::words_in::<T>() <= cells::MAX_WORDS, "an element may have at most 128 bytes") };
    let len = count * cells::words_in::<T>() + 1;
    // Each replay has the same epoch, so it needs the clearing that a recorded `zeros` gives.
    if on.is_recording() {
        return launch(&mut on.zeros(len)?, 1);
    }
    let mut state = match take_state(on.device(), on.number()) {
        Some(state) if state.words.len() >= len && state.epoch < u32::MAX => state,
        _ => LookBackState { queue: on.number(), words: on.zeros(len.next_power_of_two())?, epoch: 0 },
    };
    state.epoch += 1;
    launch(&mut state.words, state.epoch)?;
    STATES.with_borrow_mut(|states| states.push(state));
    Ok(())
}

fn take_state(device: &Device, queue: usize) -> Option<LookBackState> {
    STATES.with_borrow_mut(|states| {
        let position = states.iter().position(|state| state.queue == queue && state.words.device() == device)?;
        Some(states.swap_remove(position))
    })
}
