//! Threads that wait for each other: each is an `async` block, and they take turns on their worker.

use std::{
    cell::Cell,
    mem,
    pin::Pin,
    task::{Context, Poll, Waker},
};

use super::{Block, Thread, WARP_SIZE, workers::position};
use crate::error::Cause;

/// A thread that has started.
pub struct Task<'a>(Pin<Box<dyn Future<Output = ()> + 'a>>);

/// Hides the type of a thread's body, so that the scheduler is compiled once.
#[inline]
pub fn task<'a>(body: impl Future<Output = ()> + 'a) -> Task<'a> {
    Task(Box::pin(body))
}

/// The slot through which a thread and the scheduler exchange its state and its values.
#[derive(Clone, Copy, Default)]
pub(super) struct ThreadSlot {
    state: State,
    /// The lane that a shuffle reads. A vote has none.
    source: Option<usize>,
    /// The thread's input to a shuffle or a vote, and afterwards its result.
    value: u128,
}

impl ThreadSlot {
    fn votes_yes(self) -> bool {
        self.state != State::Ended && self.value != 0
    }
}

/// The scheduling state of a thread.
/// A wait holds its index in [`CpuCode::waits`](kernel_abi::artifact::CpuCode::waits).
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Ready,
    WaitsForWarp(u32),
    WaitsForBlock(u32),
    Ended,
}

impl<'a> Block<'a> {
    /// Runs the threads in turns until all have ended, or the launch has failed.
    pub fn interleave(&'a self, start: &dyn Fn(Thread<'a>) -> Task<'a>) {
        let mut tasks = Vec::with_capacity(self.slots.len());
        for (number, slot) in self.slots.iter().enumerate() {
            slot.take();
            let locals = self.locals.wrapping_add(number * self.run.code.local.size);
            tasks.push(start(Thread { index: position(number as u64, self.dim), locals, number, block: self }));
        }
        loop {
            for (slots, tasks) in self.slots.chunks(WARP_SIZE).zip(tasks.chunks_mut(WARP_SIZE)) {
                run_warp(slots, tasks);
            }
            if self.failure.borrow().is_some() {
                return;
            }
            match common_state(&self.slots) {
                Some(State::Ended) => return,
                Some(State::WaitsForBlock(_)) => {
                    let count = self.slots.iter().filter(|slot| slot.get().votes_yes()).count();
                    release(&self.slots, |_| count as u128);
                }
                _ if !self.slots.iter().any(|slot| slot.get().state == State::Ready) => return self.report_deadlock(),
                // A thread gave way in a loop, where it may be waiting for a block that has panicked.
                _ if self.run.has_failed() => return,
                _ if self.run.job.code.is_cooperative() => std::thread::yield_now(),
                _ => {}
            }
        }
    }

    #[cold]
    fn report_deadlock(&self) {
        let waits = self.slots.iter().enumerate().filter_map(|(number, slot)| match slot.get().state {
            State::WaitsForWarp(wait) | State::WaitsForBlock(wait) => Some((number, wait, slot.get().state)),
            State::Ready | State::Ended => None,
        });
        // A stuck warp operation is the cause of any other wait, and the lane that it lacks is in its own warp.
        let first = waits.clone().min_by_key(|(.., state)| matches!(state, State::WaitsForBlock(_)));
        let first = first.expect("a thread is waiting");
        let others = waits.filter(|other| other.1 != first.1);
        let second = others.min_by_key(|other| other.0 / WARP_SIZE != first.0 / WARP_SIZE).expect("the waits differ");
        let waiting = [first, second].map(|(number, wait, _)| {
            (position(number as u64, self.dim), self.run.job.code.place(self.run.code.waits[wait as usize]))
        });
        let kernel = self.run.job.code.name;
        self.fail(0, || Cause::Deadlock { kernel, block: self.index, waiting }.into());
    }
}

/// Runs a warp until it needs the rest of the block, or one of its lanes gives way.
fn run_warp(slots: &[Cell<ThreadSlot>], tasks: &mut [Task<'_>]) {
    let mut context = Context::from_waker(Waker::noop());
    loop {
        for (slot, task) in slots.iter().zip(&mut *tasks) {
            if slot.get().state == State::Ready && task.0.as_mut().poll(&mut context).is_ready() {
                slot.set(ThreadSlot { state: State::Ended, ..slot.get() });
            }
        }
        let Some(State::WaitsForWarp(_)) = common_state(slots) else { return };
        let (mut given, mut ballot) = ([0; WARP_SIZE], 0);
        for (lane, slot) in slots.iter().enumerate() {
            given[lane] = slot.get().value;
            ballot |= u128::from(slot.get().votes_yes()) << lane;
        }
        release(slots, |slot| slot.source.map_or(ballot, |source| given[source]));
    }
}

/// Gives the state that all running threads are in, unless they differ. With no thread left, the state is `Ended`.
fn common_state(slots: &[Cell<ThreadSlot>]) -> Option<State> {
    let mut common = State::Ended;
    for slot in slots {
        match (common, slot.get().state) {
            (_, State::Ended) => {}
            (State::Ended, state) => common = state,
            (_, state) if state != common => return None,
            _ => {}
        }
    }
    Some(common)
}

fn release(slots: &[Cell<ThreadSlot>], receives: impl Fn(ThreadSlot) -> u128) {
    for slot in slots {
        if slot.get().state != State::Ended {
            slot.set(ThreadSlot { state: State::Ready, source: None, value: receives(slot.get()) });
        }
    }
}

impl Thread<'_> {
    /// Waits at a barrier for the other threads of the block.
    pub fn barrier(self, wait: u32) -> Pause {
        self.pause(ThreadSlot { state: State::WaitsForBlock(wait), ..ThreadSlot::default() })
    }

    /// Waits at a barrier for the other lanes of the warp.
    pub fn warp_barrier(self, wait: u32) -> Pause {
        self.pause(ThreadSlot { state: State::WaitsForWarp(wait), ..ThreadSlot::default() })
    }

    /// Waits for the warp, to exchange values. A source beyond the warp's edge means this lane.
    pub fn shuffle(self, wait: u32, value: u128, source: i64) -> Pause {
        let source = if (0..WARP_SIZE as i64).contains(&source) { source as usize } else { self.lane() as usize };
        self.pause(ThreadSlot { state: State::WaitsForWarp(wait), source: Some(source), value })
    }

    /// Waits for the block, to count its votes.
    pub fn count(self, wait: u32, vote: bool) -> Pause {
        self.pause(ThreadSlot { state: State::WaitsForBlock(wait), source: None, value: vote.into() })
    }

    /// Waits for the warp, to gather its votes.
    pub fn ballot(self, wait: u32, vote: bool) -> Pause {
        self.pause(ThreadSlot { state: State::WaitsForWarp(wait), source: None, value: vote.into() })
    }

    /// The result of the last shuffle or vote.
    pub fn received(self) -> u128 {
        self.block.slots[self.number].get().value
    }

    /// Lets the block's other threads run, in case this one is waiting for them.
    #[inline]
    pub fn give_way(self) -> Pause {
        Pause { over: false }
    }

    fn pause(self, slot: ThreadSlot) -> Pause {
        self.block.slots[self.number].set(slot);
        Pause { over: false }
    }
}

/// Returns to the scheduler once.
pub struct Pause {
    over: bool,
}

impl Future for Pause {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        if mem::replace(&mut self.get_mut().over, true) { Poll::Ready(()) } else { Poll::Pending }
    }
}
