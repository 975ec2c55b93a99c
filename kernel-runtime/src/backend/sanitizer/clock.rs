//! The happens-before order between memory accesses.
//!
//! A block counts its synchronising steps in ticks, and each access has the tick that it was made in. Inside the block,
//! the last barrier and each warp's last `warp::sync` settle most questions. The rest is what a thread has acquired.

use std::{mem, ops::Range};

use kernel_abi::program::Pc;

use super::vector_clock::VectorClock;

/// A thread at an instruction.
#[derive(Clone, Copy)]
pub(super) struct ThreadAt {
    pub(super) block: u64,
    pub(super) thread: usize,
    pub(super) pc: Pc,
}

/// An access packed in one word: its block, its thread, its tick and its instruction, from the high bits down. Zero
/// means no access.
pub(super) type Stamp = u64;

/// The bit at which each part of a [`Stamp`] starts.
#[derive(Clone, Copy)]
pub(super) struct StampFormat {
    block: u32,
    thread: u32,
    tick: u32,
}

/// The ticks get the bits that are left. A launch that leaves this few would take days to run.
const LEAST_TICK_BITS: u32 = 20;

impl StampFormat {
    /// Fails with the most blocks that fit.
    pub(super) fn new(blocks: u64, threads: usize, instructions: usize) -> Result<Self, u64> {
        let bits = |count: u64| count.next_power_of_two().ilog2();
        let (tick, thread_bits) = (bits(instructions as u64), bits(threads as u64));
        let most = 1 << (u64::BITS - thread_bits - LEAST_TICK_BITS - tick);
        let block = u64::BITS - bits(blocks.min(most)).max(1);
        if blocks <= most { Ok(Self { block, thread: block - thread_bits, tick }) } else { Err(most) }
    }

    #[inline]
    pub(super) fn who(self, stamp: Stamp) -> ThreadAt {
        let (thread, pc) = ((stamp & !(u64::MAX << self.block)) >> self.thread, stamp & !(u64::MAX << self.tick));
        ThreadAt { block: stamp >> self.block, thread: thread as usize, pc: pc as Pc }
    }

    #[inline]
    fn tick(self, stamp: Stamp) -> u64 {
        (stamp & !(u64::MAX << self.thread)) >> self.tick
    }

    /// Gives the difference between the stamps of two neighbouring threads.
    #[inline]
    pub(super) fn thread_step(self) -> u64 {
        1 << self.thread
    }
}

/// The smallest group that holds the threads of two accesses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Distance {
    Warp,
    Block,
    Grid,
}

/// The vector clocks that a thread, or every thread of a warp or a block, has gained from atomics and fences.
#[derive(Clone, Default)]
struct Views {
    acquired: VectorClock,
    /// The releases that relaxed reads have seen, which the next acquiring fence acquires.
    observed: VectorClock,
    /// The clock at the last releasing fence, which relaxed writes release.
    fenced: VectorClock,
}

/// A thread, a warp or a block.
#[derive(Clone, Default)]
struct Member {
    views: Views,
    /// The tick of the member's last barrier. Its threads' earlier accesses are ordered before all their later ones.
    synchronised: u64,
    /// The last tick in which the member made an access that could race, as far as [`Clocks::gather`] has passed that
    /// on.
    active: u64,
}

pub(super) struct Clocks {
    pub(super) format: StampFormat,
    warp_size: usize,
    /// The number of the block in the grid.
    number: u64,
    tick: u64,
    threads: Vec<Member>,
    warps: Vec<Member>,
    block: Member,
    /// Whether the kernel has an atomic or a fence that orders anything. If not, `threads` is empty.
    pub(super) has_ordering: bool,
}

// In a key of [`VectorClock`], what follows the block's number.
const FIRST_WARP: u64 = 1024;
const WHOLE_BLOCK: u64 = 2047;

fn key(block: u64, member: u64) -> u64 {
    block * (WHOLE_BLOCK + 1) + member
}

impl Clocks {
    pub(super) fn new(format: StampFormat, threads: usize, warp_size: usize, has_ordering: bool) -> Self {
        let members = |count| vec![Member::default(); count];
        let (warps, threads) = (members(threads.div_ceil(warp_size)), members(if has_ordering { threads } else { 0 }));
        Self { format, warp_size, number: 0, tick: 1, threads, warps, block: Member::default(), has_ordering }
    }

    pub(super) fn start(&mut self, number: u64) {
        self.threads.fill(Member::default());
        self.warps.fill(Member::default());
        (self.number, self.tick, self.block) = (number, 1, Member::default());
    }

    /// Makes the stamp of an access that this thread makes now.
    pub(super) fn stamp(&self, thread: usize, pc: Pc) -> Stamp {
        let StampFormat { block, thread: at, tick } = self.format;
        self.number << block | (thread as u64) << at | self.tick << tick | pc as u64
    }

    /// Notes that these threads have made accesses, which their releases must now tell of.
    pub(super) fn note_active(&mut self, threads: Range<usize>) {
        if self.has_ordering {
            self.threads[threads].iter_mut().for_each(|thread| thread.active = self.tick);
        }
    }

    /// Whether `earlier` happens before `now`, an access that one of this block's threads is making.
    #[inline]
    pub(super) fn is_before(&self, earlier: Stamp, now: Stamp) -> bool {
        earlier == 0 || (earlier ^ now) >> self.format.thread == 0 || self.is_synchronised(earlier, now)
    }

    #[inline]
    fn is_synchronised(&self, earlier: Stamp, now: Stamp) -> bool {
        let (tick, own) = (self.format.tick(earlier), self.format.who(now).thread);
        let warp = &self.warps[own >> self.warp_size.trailing_zeros()];
        let since = match self.distance(earlier, now) {
            Distance::Warp => warp.synchronised.max(self.block.synchronised),
            Distance::Block => self.block.synchronised,
            Distance::Grid => 0,
        };
        tick < since || self.has_ordering && self.has_acquired([&self.threads[own], warp, &self.block], earlier)
    }

    fn has_acquired(&self, members: [&Member; 3], earlier: Stamp) -> bool {
        let (ThreadAt { block, thread, .. }, tick) = (self.format.who(earlier), self.format.tick(earlier));
        let groups = [WHOLE_BLOCK, FIRST_WARP + (thread / self.warp_size) as u64, thread as u64];
        let mut known = members.iter().map(|member| &member.views.acquired).filter(|known| !known.is_empty());
        known.any(|known| groups.iter().any(|&group| tick < known.tick_of(key(block, group))))
    }

    #[inline]
    pub(super) fn distance(&self, a: Stamp, b: Stamp) -> Distance {
        match a ^ b {
            difference if difference >> self.format.block != 0 => Distance::Grid,
            difference if difference >> self.format.thread >= self.warp_size as u64 => Distance::Block,
            _ => Distance::Warp,
        }
    }

    pub(super) fn sync_warp(&mut self, warp: usize) {
        if self.has_ordering {
            let threads = self.threads.chunks_mut(self.warp_size).nth(warp);
            Self::gather(threads.expect("the warp exists"), &mut self.warps[warp]);
        }
        self.warps[warp].synchronised = self.advance();
    }

    pub(super) fn sync_block(&mut self) {
        Self::gather(&mut self.threads, &mut self.block);
        Self::gather(&mut self.warps, &mut self.block);
        self.block.synchronised = self.advance();
    }

    /// Merges the clocks of threads or warps into those of their group, at a barrier. A fence on one side of a barrier
    /// serves for an atomic on the other, as CUDA programs expect.
    fn gather(parts: &mut [Member], whole: &mut Member) {
        for part in parts {
            let Views { acquired, observed, fenced } = mem::take(&mut part.views);
            whole.views.acquired.join(&acquired);
            whole.views.observed.join(&observed);
            whole.views.fenced.join(&fenced);
            whole.active = whole.active.max(mem::take(&mut part.active));
        }
    }

    fn advance(&mut self) -> u64 {
        self.tick += 1;
        assert!(self.tick >> (self.format.thread - self.format.tick) == 0, "the sanitizer has run out of ticks");
        self.tick
    }

    fn joined(&self, thread: usize, view: fn(&Views) -> &VectorClock) -> VectorClock {
        let mut all = view(&self.block.views).clone();
        all.join(view(&self.warps[thread / self.warp_size].views));
        all.join(view(&self.threads[thread].views));
        all
    }

    /// Gives the clock of everything that happens before this thread's next step.
    pub(super) fn release(&mut self, thread: usize) -> VectorClock {
        let (mut known, warp) = (self.joined(thread, |views| &views.acquired), thread / self.warp_size);
        for (member, group) in [(&self.block, WHOLE_BLOCK), (&self.warps[warp], FIRST_WARP + warp as u64)] {
            if member.active > 0 {
                known.learn(key(self.number, group), member.synchronised);
            }
        }
        // Threads with nothing to tell are left out, so that a counter does not grow with every thread that adds to it.
        if self.threads[thread].active > 0 {
            known.learn(key(self.number, thread as u64), self.advance());
        }
        known
    }

    /// Gives the clock that this thread's relaxed write releases.
    pub(super) fn fenced(&self, thread: usize) -> VectorClock {
        self.joined(thread, |views| &views.fenced)
    }

    pub(super) fn acquire(&mut self, thread: usize, released: &VectorClock) {
        self.threads[thread].views.acquired.join(released);
    }

    pub(super) fn observe(&mut self, thread: usize, released: &VectorClock) {
        self.threads[thread].views.observed.join(released);
    }

    pub(super) fn acquiring_fence(&mut self, thread: usize) {
        self.acquire(thread, &self.joined(thread, |views| &views.observed));
    }

    pub(super) fn releasing_fence(&mut self, thread: usize) {
        self.threads[thread].views.fenced = self.release(thread);
    }
}
