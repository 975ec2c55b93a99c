//! Scratch memory in which blocks post values for later blocks, and which never needs clearing.
//!
//! Each 32 bits of a value share one atomic word with the launch's stamp. So a reader knows a word that is new from one
//! that an earlier launch left, and needs no fence.

use std::cell::RefCell;

use kernel_runtime::{Buffer, Device, Queue, device};

use crate::Result;

#[device]
pub(crate) mod cells {
    use kernel_runtime::prelude::*;

    pub(crate) const MOST_WORDS: usize = 32;

    pub(crate) const fn words_in<T>() -> usize {
        size_of::<T>().div_ceil(4)
    }

    pub(crate) fn post<T: Element>(board: &[Atomic<u64>], stamp: u32, cell: usize, value: T) {
        let words: [u32; MOST_WORDS] = kernel_runtime::words::split(value);
        #[unroll]
        for word in 0..words_in::<T>() {
            board[cell * words_in::<T>() + word].store(u64::from(stamp) << 32 | u64::from(words[word]), Relaxed);
        }
    }

    /// Waits for a cell, which a block with a lower [number](crate::ticket::block_number) must be the one to post.
    pub(crate) fn wait_for<T: Element>(board: &[Atomic<u64>], stamp: u32, cell: usize) -> T {
        loop {
            let (mut words, mut is_new) = ([0; MOST_WORDS], true);
            #[unroll]
            for word in 0..words_in::<T>() {
                let stamped = board[cell * words_in::<T>() + word].load(Relaxed);
                words[word] = stamped as u32;
                is_new &= (stamped >> 32) as u32 == stamp;
            }
            if is_new {
                return kernel_runtime::words::join(words);
            }
        }
    }
}

struct Board {
    queue: usize,
    words: Buffer<u64>,
    /// The latest that any word can have.
    stamp: u32,
}

thread_local! {
    /// One for each queue, since work that writes the same buffer cannot overlap.
    static BOARDS: RefCell<Vec<Board>> = const { RefCell::new(Vec::new()) };
}

/// Lends `launch` room for so many `T`s and for its tickets, and a stamp that none of it has.
pub(crate) fn with_board<T>(
    on: &impl Queue,
    count: usize,
    launch: impl FnOnce(&mut Buffer<u64>, u32) -> Result<()>,
) -> Result<()> {
    const { assert!(cells::words_in::<T>() <= cells::MOST_WORDS, "an element may have at most 128 bytes") };
    let len = count * cells::words_in::<T>() + 1;
    // Each replay has the same stamp, so it needs the clearing that a recorded `zeros` gives.
    if on.is_recording() {
        return launch(&mut on.zeros(len)?, 1);
    }
    let mut board = match take_board(on.device(), on.number()) {
        Some(board) if board.words.len() >= len && board.stamp < u32::MAX => board,
        _ => Board { queue: on.number(), words: on.zeros(len.next_power_of_two())?, stamp: 0 },
    };
    board.stamp += 1;
    launch(&mut board.words, board.stamp)?;
    BOARDS.with_borrow_mut(|boards| boards.push(board));
    Ok(())
}

fn take_board(device: &Device, queue: usize) -> Option<Board> {
    BOARDS.with_borrow_mut(|boards| {
        let position = boards.iter().position(|board| board.queue == queue && board.words.device() == device)?;
        Some(boards.swap_remove(position))
    })
}
