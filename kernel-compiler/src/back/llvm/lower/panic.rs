//! The one path that every panic of a kernel takes. It fills in the launch's panic record and ends the thread.
//!
//! The thread that sets [`PanicRecord::CLAIMED`] writes the rest of the record.

use std::mem::offset_of;

use kernel_abi::PanicRecord;

use super::Lowering;
use crate::{
    back::llvm::{
        target::{Cell, Region},
        text::{Block, Function, Operand, Type},
    },
    ir::*,
};

// Offsets in the record, whose state comes first.
const SITE: u64 = offset_of!(PanicRecord, site) as u64;
const BLOCK: u64 = offset_of!(PanicRecord, block) as u64;
const THREAD: u64 = offset_of!(PanicRecord, thread) as u64;
const VALUES: u64 = offset_of!(PanicRecord, values) as u64;
const VALUE_SIZE: u64 = size_of::<u128>() as u64;
const _: () = assert!(offset_of!(PanicRecord, state) == 0);

/// How many iterations a loop runs between polls of the record, each of which is a trip to memory.
const POLL_INTERVAL: u32 = 1024;

#[derive(Clone, Copy)]
pub(super) struct PanicPath {
    /// The path's first block. Its phis are the site, the position if threads are merged, and the values. Each is as
    /// narrow as the kernel's panics allow, to spare registers.
    block: Block,
    record: Operand,
    /// The address of a count of iterations, once some loop polls.
    polls: Option<Operand>,
}

impl PanicPath {
    /// Makes the path's block, unless the kernel cannot panic.
    pub(super) fn new(kernel: &Kernel, record: Operand, f: &mut Function) -> Option<Self> {
        let mut widths: Option<Vec<u32>> = None;
        kernel.body.walk(&mut |body| {
            if let Exit::Panic { values, .. } = &body.exit {
                let (widths, values) = (widths.get_or_insert_default(), position_first(kernel, values));
                widths.resize(widths.len().max(values.len()), 32);
                for (width, &value) in widths.iter_mut().zip(&values) {
                    *width = kernel.ty(value).bits().max(*width);
                }
            }
        });
        let (widths, block) = (widths?, f.new_block());
        for width in [32].into_iter().chain(widths) {
            f.add_phi(block, Type::Int(width));
        }
        Some(Self { block, record, polls: None })
    }

    fn claimed(self) -> Cell {
        Cell { address: self.record, ty: Scalar::U32, region: Region::Global, order: MemoryOrder::Relaxed }
    }
}

fn position_len(kernel: &Kernel) -> usize {
    if kernel.merging.is_some() { Merging::POSITION } else { 0 }
}

fn position_first(kernel: &Kernel, values: &[Value]) -> Vec<Value> {
    let mut values = values.to_vec();
    values.rotate_right(position_len(kernel));
    values
}

impl Lowering<'_> {
    pub(super) fn panic(&mut self, site: PanicId, values: &[Value]) {
        let path = self.panic.expect("the kernel can panic");
        let mut args: Vec<_> = self.f.phis(path.block).iter().map(|phi| phi.ty.constant(0u8)).collect();
        args[0] = Type::I32.constant(site.into_raw().into_u32());
        for (arg, &value) in args[1..].iter_mut().zip(&position_first(self.kernel, values)) {
            let value = self.value(value);
            let bits = self.f.bits_of(value);
            *arg = self.f.resize(bits, arg.ty);
        }
        // Millions of threads may get here, and a warp's loads are one request where its swaps are 32. Doing it at each
        // site also keeps the moves into the path's registers behind the branch, out of the code that passes the check.
        self.end_thread_if_claimed(path);
        self.f.jump(path.block, &args);
    }

    /// Writes the panic path: it claims the record, fills it in and ends the thread.
    pub(super) fn report_panic(&mut self) {
        let Some(path) = self.panic.filter(|path| self.f.is_reached(path.block)) else { return };
        self.f.enter(path.block);
        let (f, claimed) = (&mut self.f, Type::I32.constant(PanicRecord::CLAIMED));
        let old = if self.panic_branches.is_empty() {
            self.target.compare_exchange(f, path.claimed(), Type::I32.constant(0u8), claimed)
        } else {
            self.target.atomic_update(f, AtomicOp::Or, path.claimed(), claimed, true).expect("it is wanted")
        };
        let was_claimed = self.claim_in(old);
        self.end_thread_unless_zero(was_claimed);

        let phis = self.f.phis(path.block);
        self.write_record(path, SITE, phis[0]);
        let (position, values) = phis[1..].split_at(position_len(self.kernel));
        for (index, &value) in (0..).zip(values) {
            self.write_record(path, VALUES + index * VALUE_SIZE, value);
        }
        let block = Axis::ALL.map(|axis| (Builtin::BlockIdx(axis), BLOCK + axis as u64 * 4));
        let thread = Axis::ALL.map(|axis| (Builtin::ThreadIdx(axis), THREAD + axis as u64 * 4));
        for (index, (builtin, offset)) in block.into_iter().chain(thread).enumerate() {
            let own = || self.target.index_again(&mut self.f, builtin, self.kernel.options.block);
            let value = position.get(index).copied().unwrap_or_else(own);
            self.write_record(path, offset, value);
        }
        self.target.end_thread(&mut self.f);
    }

    /// Ends the thread soon after another has panicked, since that may be the one that it is waiting for.
    pub(super) fn poll_for_panic(&mut self) {
        let Some(path) = &mut self.panic else { return };
        let f = &mut self.f;
        let polls = *path.polls.get_or_insert_with(|| {
            let interrupted = f.enter(Function::ENTRY);
            let polls = f.alloca(self.target.pointer(Region::Local), 4, 4);
            f.store(polls, Type::I32.constant(0u8), 4);
            f.enter(interrupted);
            polls
        });
        let path = *path;

        let count = f.load(Type::I32, polls, 4);
        let count = f.binary("add", count, Type::I32.constant(1u8));
        let count = f.binary("urem", count, Type::I32.constant(POLL_INTERVAL));
        f.store(polls, count, 4);
        let is_due = f.compare("icmp eq", count, Type::I32.constant(0u8));
        self.poll_if(is_due, path);
    }

    /// Ends a warp that lacks a lane, if the launch has panicked. A shuffle from that lane would make the others
    /// disagree.
    pub(super) fn end_warp_if_lane_panicked(&mut self) {
        let path = self.panic.expect("the kernel can panic");
        let present = self.target.ballot(&mut self.f, Type::BOOL.constant(true));
        // The GPUs whose lanes can wait for each other have 32.
        let lacks_lane = self.f.compare("icmp ne", present, Type::I64.constant(u32::MAX));
        self.poll_if(lacks_lane, path);
    }

    fn poll_if(&mut self, is_due: Operand, path: PanicPath) {
        let (poll, go_on) = self.f.branch(is_due);
        self.f.expect_false();
        self.f.enter(poll);
        let state = self.target.atomic_load(&mut self.f, path.claimed());
        self.end_thread_unless_zero(state);
        self.f.jump(go_on, &[]);
        self.f.enter(go_on);
    }

    /// Warns the polling threads of a panic, before the branch that leads to it. In lockstep, a thread reports its
    /// panic only when the rest of its warp has ended, and that may be waiting for it.
    pub(super) fn warn_of_panic(&mut self, will_panic: Operand) {
        let path = self.panic.expect("the kernel can panic");
        let ((panicking, continuing), warned) = (self.f.branch(will_panic), self.f.new_block());
        self.f.expect_false();
        self.f.enter(panicking);
        self.target.atomic_update(
            &mut self.f,
            AtomicOp::Or,
            path.claimed(),
            Type::I32.constant(PanicRecord::WARNED),
            false,
        );
        self.f.jump(warned, &[]);
        self.f.enter(continuing);
        self.f.jump(warned, &[]);
        // This keeps LLVM from joining the branch above to the one that follows.
        self.f.enter(warned);
        self.target.warp_barrier(&mut self.f);
    }

    fn end_thread_if_claimed(&mut self, path: PanicPath) {
        let state = self.target.atomic_load(&mut self.f, path.claimed());
        let claimed = self.claim_in(state);
        self.end_thread_unless_zero(claimed);
    }

    fn claim_in(&mut self, state: Operand) -> Operand {
        if self.panic_branches.is_empty() {
            state
        } else {
            self.f.binary("and", state, Type::I32.constant(PanicRecord::CLAIMED))
        }
    }

    fn end_thread_unless_zero(&mut self, word: Operand) {
        let is_zero = self.f.compare("icmp eq", word, word.ty.constant(0u8));
        let (go_on, end) = self.f.branch(is_zero);
        self.f.enter(end);
        self.target.end_thread(&mut self.f);
        self.f.enter(go_on);
    }

    fn write_record(&mut self, path: PanicPath, offset: u64, value: Operand) {
        let address = self.f.offset(path.record, Type::I64.constant(offset), 1);
        self.f.store(address, value, u64::from(value.ty.bits() / 8));
    }
}
