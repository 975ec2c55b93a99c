//! A block and its threads, as a kernel's code sees them. One worker runs all threads of a block.

use std::cell::{Cell, RefCell};

use super::{WARP_SIZE, interleave::ThreadSlot, workers::Run};
use crate::{Error, lang::scalar::Scalar};

/// The iterations that a worker's waiting loops may still make after a panic. A loop that was not waiting for the
/// thread that panicked gets time to end, so that a lower block can still reach a panic of its own.
const ITERATIONS_AFTER_PANIC: u32 = 1 << 16;

/// The block that a worker is running.
pub struct Block<'a> {
    /// The block's position in the grid.
    pub index: [u32; 3],
    /// The size of the block, in threads.
    pub dim: [u32; 3],
    /// The size of the grid, in blocks.
    pub grid: [u32; 3],
    /// The block's static shared memory.
    pub shared: *mut u8,
    /// The memory of the kernel's `#[shared]` parameters.
    pub dynamic_shared: *mut u8,
    pub(super) locals: *mut u8,
    pub(super) run: &'a Run<'a>,
    /// The scheduler's slot for each thread. The list is empty unless the threads take turns.
    pub(super) slots: Vec<Cell<ThreadSlot>>,
    /// The blocks along x that run as this one, if the kernel [spans
    /// blocks](kernel_abi::artifact::CpuCode::spans_blocks).
    pub(super) span: u32,
    /// The first failure of the lowest block that has one, with that block's place in the span.
    pub(super) failure: RefCell<Option<(u32, Error)>>,
    /// The part of [`ITERATIONS_AFTER_PANIC`] that is still unspent.
    iterations_left: Cell<u32>,
}

/// One thread of a block.
#[derive(Clone, Copy)]
pub struct Thread<'a> {
    /// The thread's position in its block.
    pub index: [u32; 3],
    /// The thread's local memory.
    pub locals: *mut u8,
    /// The thread's number in its block, counting along x first.
    pub(super) number: usize,
    pub(super) block: &'a Block<'a>,
}

impl<'a> Block<'a> {
    pub(super) fn new(run: &'a Run<'a>, shared: *mut u8, dynamic_shared: *mut u8, locals: *mut u8) -> Self {
        let shape = run.job.shape;
        let slots = vec![Cell::default(); if run.code.interleaved { run.threads_per_block() } else { 0 }];
        Self {
            index: [0; 3],
            dim: shape.block,
            grid: shape.grid,
            shared,
            dynamic_shared,
            locals,
            run,
            slots,
            span: 1,
            failure: RefCell::new(None),
            iterations_left: Cell::new(ITERATIONS_AFTER_PANIC),
        }
    }

    /// The parameter at this offset.
    #[inline]
    pub fn param<T: Scalar>(&self, offset: usize) -> T {
        self.run.job.params.get(offset)
    }
}

impl Thread<'_> {
    /// Gives the thread's lane in its warp.
    #[inline]
    pub fn lane(self) -> u32 {
        (self.number % WARP_SIZE) as u32
    }

    /// Reports a panic, if it is the block's first. The caller then returns.
    #[inline]
    pub fn panic(self, site: u32, values: &[u128]) {
        self.block.panic(site, values, self.index);
    }

    /// Whether a loop that another thread steers should give up, since the launch has panicked. The caller then
    /// returns.
    #[inline]
    pub fn waits_in_vain(self) -> bool {
        let Block { run, failure, iterations_left, .. } = self.block;
        (run.has_failed() || failure.borrow().is_some())
            && iterations_left.replace(iterations_left.get().saturating_sub(1)) == 0
    }
}

impl Block<'_> {
    #[cold]
    fn panic(&self, site: u32, values: &[u128], [x, y, z]: [u32; 3]) {
        let (place, [first, row, layer]) = (x / self.dim[0], self.index);
        self.fail(place, || {
            self.run.job.code.panic(site, values, [first + place, row, layer], [x % self.dim[0], y, z])
        });
    }

    pub(super) fn fail(&self, place: u32, error: impl FnOnce() -> Error) {
        let mut failure = self.failure.borrow_mut();
        if failure.as_ref().is_none_or(|(earlier, _)| place < *earlier) {
            *failure = Some((place, error()));
        }
    }
}
