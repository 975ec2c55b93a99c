//! Barriers in shared memory, which count arrivals and bytes, and the ring of stages that they guard.

use kernel_runtime::device;

#[device]
pub(crate) mod barriers {
    use kernel_runtime::prelude::*;

    use crate::hopper::memory::places::{Arena, Shared};

    /// An `mbarrier`. A phase ends when all the expected threads have arrived, and all the bytes that they announced.
    #[derive(Clone, Copy)]
    pub struct Barrier(pub(crate) Shared);

    impl Barrier {
        /// The size of a barrier in bytes, which is also its alignment.
        pub const BYTES: u32 = 8;

        /// Names the barrier at `place`, without initialising it.
        pub fn at(place: Shared) -> Self {
            Self(place)
        }

        /// Initialises the barrier to expect this many arrivals in each phase.
        ///
        /// # Safety
        /// One thread calls it, on memory that is used for nothing else. A barrier of the block, or of the cluster if other
        /// blocks use it, comes before any other use.
        pub unsafe fn init(self, arrivals: u32) {
            // SAFETY: the caller's promise.
            unsafe {
                ptx!(
                    "mbarrier.init.shared::cta.b64 [{}], {};",
                    "fence.mbarrier_init.release.cluster;",
                    in(reg) self.0.0, in(reg) arrivals, options(sm_90),
                );
            }
        }

        /// Counts one arrival in the current phase.
        ///
        /// # Safety
        /// The barrier is initialised, and this phase still lacks an arrival.
        pub unsafe fn arrive(self) {
            // SAFETY: the caller's promise.
            unsafe { ptx!("mbarrier.arrive.shared::cta.b64 _, [{}];", in(reg) self.0.0, options(sm_90)) };
        }

        /// Arrives at the barrier with the same address in the cluster's block of this `rank`. It orders no access of
        /// that block.
        ///
        /// # Safety
        /// The caller meets the conditions of [`arrive`](Self::arrive), and that block has not ended.
        pub unsafe fn arrive_in_block(self, rank: u32) {
            // SAFETY: the caller's promise.
            unsafe {
                ptx!("mbarrier.arrive.shared::cluster.b64 _, [{}];", in(reg) self.0.in_block(rank).0, options(sm_90))
            };
        }

        /// Arrives, and announces copies of this many `bytes`, which the phase then waits for.
        ///
        /// # Safety
        /// The caller meets the conditions of [`arrive`](Self::arrive).
        pub unsafe fn arrive_expecting(self, bytes: u32) {
            // SAFETY: the caller's promise.
            unsafe {
                ptx!("mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};", in(reg) self.0.0, in(reg) bytes, options(sm_90));
            }
        }

        /// Waits until the phase that is odd, or even, has ended. The one before the first counts as odd.
        ///
        /// # Safety
        /// The barrier is initialised.
        pub unsafe fn wait(self, is_odd: bool) {
            // SAFETY: the caller's promise.
            unsafe {
                ptx!(
                    "{{ .reg .pred done;",
                    "again: mbarrier.try_wait.parity.shared::cta.b64 done, [{}], {};",
                    "@!done bra again; }}",
                    in(reg) self.0.0, in(reg) u32::from(is_odd), options(sm_90, waits),
                );
            }
        }
    }

    /// The barriers of a circular buffer of stages, which a producer fills and consumers empty.
    #[derive(Clone, Copy)]
    pub struct Ring<const STAGES: u32>(Shared);

    /// A thread's position in a [`Ring`]: a stage, and the parity of its phase.
    #[derive(Clone, Copy, Default)]
    pub struct Turn {
        /// The stage's index, which is less than the number of stages.
        pub stage: u32,
        is_odd: bool,
    }

    impl<const STAGES: u32> Ring<STAGES> {
        /// The size of the ring's barriers in bytes.
        pub const BYTES: u32 = 2 * STAGES * Barrier::BYTES;

        /// Takes the ring's memory from `arena`, without initialising it.
        pub fn new(arena: &mut Arena) -> Self {
            Self(arena.bytes(Self::BYTES))
        }

        /// Initialises the ring. A stage is free again after `releases` arrivals at [`emptied`](Self::emptied).
        ///
        /// # Safety
        /// The caller meets the conditions of [`Barrier::init`].
        pub unsafe fn init(self, releases: u32) {
            for stage in 0..STAGES {
                let turn = Turn { stage, is_odd: false };
                // SAFETY: the caller's promise.
                unsafe {
                    self.filled(turn).init(1);
                    self.emptied(turn).init(releases);
                }
            }
        }

        /// Returns the turn after this one.
        pub fn next(self, Turn { stage, is_odd }: Turn) -> Turn {
            let is_last = stage + 1 == STAGES;
            Turn { stage: if is_last { 0 } else { stage + 1 }, is_odd: is_odd ^ is_last }
        }

        /// Makes the producer wait until the stage is free, and returns the barrier for copies of this many `bytes`
        /// into it.
        ///
        /// # Safety
        /// The ring is initialised, and one thread calls this once for each turn.
        pub unsafe fn claim(self, turn: Turn, bytes: u32) -> Barrier {
            // SAFETY: the caller's promise.
            unsafe {
                self.emptied(turn).wait(!turn.is_odd);
                self.filled(turn).arrive_expecting(bytes);
            }
            self.filled(turn)
        }

        /// Makes a consumer wait until the stage is full.
        ///
        /// # Safety
        /// The ring is initialised.
        pub unsafe fn wait(self, turn: Turn) {
            // SAFETY: the caller's promise.
            unsafe { self.filled(turn).wait(turn.is_odd) };
        }

        /// Returns the barrier at which consumers arrive when they have finished with the stage.
        pub fn emptied(self, turn: Turn) -> Barrier {
            Barrier(self.0.after((STAGES + turn.stage) * Barrier::BYTES))
        }

        fn filled(self, turn: Turn) -> Barrier {
            Barrier(self.0.after(turn.stage * Barrier::BYTES))
        }
    }
}
