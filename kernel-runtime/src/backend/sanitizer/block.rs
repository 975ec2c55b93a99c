//! Runs a block. Threads at the same instruction run as a group, and the group that is furthest behind runs first.

use std::{mem, ops::Range, ptr};

use kernel_abi::{
    Builtin, Const, MemoryOrder, Scalar,
    program::{Action, Input, Operand, Pc},
};
use rustc_hash::FxHashMap;

use super::{
    Launch,
    clock::{Clocks, Stamp, ThreadAt},
    compute::count_ones,
    fault::{Fault, Outcome},
    lanes::Lanes,
    memory::{Pointer, Space, start_of},
    registers::Registers,
};
use crate::{Result, backend::cpu::position};

pub(super) struct Block {
    number: u64,
    pub(super) registers: Registers,
    /// The block's shared and local memory.
    pub(super) own: Space,
    pub(super) clocks: Clocks,
    /// The threads that have not returned. Each is in one of the next three, unless it is running.
    pub(super) live: Lanes,
    pub(super) ready: Groups,
    pub(super) waiting: Groups,
    /// The threads that have yielded in a waiting loop, and go on in the next round.
    giving_way: Groups,
    /// The threads that have skipped a barrier or a warp operation, each set with a thread that waits there. All that
    /// they may still do is return.
    pub(super) skipping: Vec<(Lanes, ThreadAt)>,
    /// The atomic stores since the last barrier that were the first writes of their shared memory.
    pub(super) first_stores: FxHashMap<Pointer, Stamp>,
    /// Scratch space for one host address for each thread.
    pub(super) hosts: Vec<*mut u8>,
    pub(super) flags: Vec<u64>,
}

/// Sets of threads, each with the instruction that it is at, in descending order of instruction.
#[derive(Default)]
pub(super) struct Groups(pub(super) Vec<(Pc, Lanes)>);

impl Groups {
    pub(super) fn add(&mut self, pc: Pc, lanes: Lanes) {
        match self.0.binary_search_by(|group| pc.cmp(&group.0)) {
            Ok(index) => self.0[index].1 = self.0[index].1.or(lanes),
            Err(index) => self.0.insert(index, (pc, lanes)),
        }
    }

    pub(super) fn take(&mut self, pc: Pc) -> Lanes {
        self.0.iter().position(|group| group.0 == pc).map(|index| self.0.remove(index).1).unwrap_or_default()
    }
}

impl Block {
    pub(super) fn new(launch: &Launch<'_>) -> Result<Self> {
        let Launch { job, program, threads, warp_size, format, .. } = *launch;
        let mut registers = Registers::new(program.register_count, threads);
        for &(to, input) in &program.inputs {
            let of_thread = |value: &dyn Fn(usize) -> u32, registers: &mut Registers| {
                (0..threads).for_each(|lane| registers.set(to, lane, Const::u32(value(lane))));
            };
            match input {
                Input::Const(bits) => registers.fill(to, bits),
                Input::Param(at) => registers.fill(to, Const::new(to.ty, job.params.bits_from(at)).bits()),
                Input::Start(region) => registers.fill(to, start_of(region).into()),
                Input::Builtin(Builtin::BlockDim(axis)) => registers.fill(to, job.shape.block[axis as usize].into()),
                Input::Builtin(Builtin::GridDim(axis)) => registers.fill(to, job.shape.grid[axis as usize].into()),
                Input::Builtin(Builtin::WarpSize) => registers.fill(to, warp_size as u128),
                Input::Builtin(Builtin::Sm | Builtin::Vendor) => registers.fill(to, 0),
                Input::Builtin(Builtin::Lane) => of_thread(&|lane| (lane % warp_size) as u32, &mut registers),
                Input::Builtin(Builtin::ThreadIdx(axis)) => {
                    of_thread(&|lane| position(lane as u64, job.shape.block)[axis as usize], &mut registers);
                }
                Input::Builtin(Builtin::BlockIdx(_)) => {}
            }
        }
        let orders = |action: &Action| matches!(*action, Action::Atomic { order, .. } | Action::Fence(order) if order != MemoryOrder::Relaxed);
        let (live, ready, waiting, giving_way, skipping) = Default::default();
        Ok(Self {
            number: 0,
            registers,
            own: Space::of_block(program, job)?,
            clocks: Clocks::new(format, threads, warp_size, program.code.iter().any(|it| orders(&it.action))),
            live,
            ready,
            waiting,
            giving_way,
            skipping,
            first_stores: FxHashMap::default(),
            hosts: vec![ptr::null_mut(); threads],
            flags: vec![0; threads],
        })
    }

    /// Becomes the block with this number. The one that it was has ended.
    pub(super) fn start(&mut self, number: u64, launch: &Launch<'_>) {
        for &(to, input) in &launch.program.inputs {
            if let Input::Builtin(Builtin::BlockIdx(axis)) = input {
                self.registers.fill(to, position(number, launch.job.shape.grid)[axis as usize].into());
            }
        }
        (self.number, self.live) = (number, Lanes::of(0..launch.threads));
        self.ready.add(0, self.live);
        self.registers.forget_taints();
        self.own.forget();
        self.clocks.start(number);
        self.skipping.clear();
        self.first_stores.clear();
    }

    /// Runs until every thread has ended or waits for another. Gives one that waits in a loop, unless all have ended.
    pub(super) fn run_round(&mut self, launch: &mut Launch<'_>) -> Outcome<Option<ThreadAt>> {
        for (pc, lanes) in mem::take(&mut self.giving_way.0) {
            self.ready.add(pc + 1, lanes);
        }
        loop {
            while let Some((pc, lanes)) = self.ready.0.pop() {
                self.run_group(launch, pc, lanes)?;
            }
            // Those that they were waiting for may have returned.
            for (pc, lanes) in mem::take(&mut self.waiting.0) {
                self.meet(launch, pc, lanes)?;
            }
            if self.ready.0.is_empty() {
                break;
            }
        }
        match self.giving_way.0.last() {
            Some(&(pc, lanes)) => Ok(lanes.first().map(self.at(pc))),
            None if self.live.is_empty() => Ok(None),
            None => Err(self.barrier_mismatch(launch).into()),
        }
    }

    /// Runs a group of threads until it splits, waits, ends or catches up with another group.
    fn run_group(&mut self, launch: &mut Launch<'_>, mut pc: Pc, lanes: Lanes) -> Outcome {
        let (program, runs) = (launch.program, lanes.runs());
        let (runs, first) = (&runs[..], runs[0].start);
        let next_group = self.ready.0.last().map_or(Pc::MAX, |group| group.0);
        while pc < next_group {
            let each = runs.iter().cloned();
            match program.code[pc].action {
                Action::Compute { op, to } => self.compute(op, to, launch.loops[pc].as_ref(), program.ftz, runs),
                Action::Copy { from, to } => each.for_each(|lanes| self.registers.copy(from, to, lanes)),
                Action::Load { address, align, to } => {
                    { each }.try_for_each(|lanes| self.load(launch, pc, lanes, address, align, to))?;
                }
                Action::Store { address, align, value } => {
                    { each }.try_for_each(|lanes| self.store(launch, pc, lanes, address, align, value))?;
                }
                Action::Atomic { access, address, order, to } => {
                    each.flatten().try_for_each(|lane| self.atomic(launch, pc, lane, access, address, order, to))?;
                }
                Action::Fence(order) => each.flatten().for_each(|lane| self.fence(lane, order)),
                Action::Expect(expectation) => {
                    { each }.try_for_each(|lanes| self.expect(pc, expectation, launch.loops[pc].as_ref(), lanes))?;
                }
                Action::Jump(to) => {
                    pc = to;
                    continue;
                }
                Action::JumpUnless { cond, to } => match self.sort(pc, cond, runs)? {
                    Sorted::AllTrue => {}
                    Sorted::AllFalse => {
                        pc = to;
                        continue;
                    }
                    Sorted::Split(staying) => {
                        self.ready.add(to, lanes.without(staying));
                        self.ready.add(pc + 1, staying);
                        return Ok(());
                    }
                },
                Action::Collective { .. } => {
                    { each }.try_for_each(|lanes| self.require_not_skipping(pc, lanes))?;
                    let arrived = lanes.or(self.waiting.take(pc));
                    return self.meet(launch, pc, arrived);
                }
                Action::GiveWay { ref state } => {
                    launch.progress.note_state((pc, lanes));
                    for (operand, lane) in
                        state.iter().flat_map(|&operand| each.clone().flatten().map(move |lane| (operand, lane)))
                    {
                        launch.progress.note_state(self.registers.get(operand, lane).bits());
                    }
                    self.giving_way.add(pc, lanes);
                    return Ok(());
                }
                Action::Return => {
                    (self.live, launch.progress.has_changed) = (self.live.without(lanes), true);
                    return Ok(());
                }
                Action::Panic { site, ref values } => {
                    let values = values.iter().map(|&value| self.registers.get(value, first).bits()).collect();
                    return Err(Fault::Panic { who: self.at(pc)(first), site, values }.into());
                }
                Action::Unreachable => {
                    let values = kernel_abi::Expectation::True(Const::zero(Scalar::Bool));
                    return Err(Fault::Unexpected { who: self.at(pc)(first), values }.into());
                }
            }
            pc += 1;
        }
        self.ready.add(pc, lanes);
        Ok(())
    }

    fn sort(&self, pc: Pc, cond: Operand, runs: &[Range<usize>]) -> Outcome<Sorted> {
        let (cells, mut all, mut true_) = (self.registers.cells(cond.register), 0, 0);
        for lanes in runs {
            self.require_defined(pc, &[cond], lanes.clone())?;
            (all, true_) = (all + lanes.len(), true_ + count_ones(&cells[lanes.clone()]));
        }
        Ok(match true_ {
            0 => Sorted::AllFalse,
            _ if true_ == all => Sorted::AllTrue,
            _ => {
                let mut staying = Lanes::default();
                runs.iter().cloned().flatten().filter(|&lane| cells[lane] != 0).for_each(|lane| staying.insert(lane));
                Sorted::Split(staying)
            }
        })
    }

    /// Fails if an operand that decides what the kernel does came from a lane that was not there.
    #[inline]
    pub(super) fn require_defined(&self, pc: Pc, operands: &[Operand], lanes: Range<usize>) -> Outcome {
        if self.registers.has_taints() {
            for lane in lanes {
                if let Some(taint) = operands.iter().find_map(|&operand| self.registers.taint(operand, lane)) {
                    return Err(Fault::AbsentLane { who: self.at(pc)(lane), taint }.into());
                }
            }
        }
        Ok(())
    }

    /// Gives a function that names any of the block's threads at this instruction.
    pub(super) fn at(&self, pc: Pc) -> impl Fn(usize) -> ThreadAt + use<> {
        let block = self.number;
        move |thread| ThreadAt { block, thread, pc }
    }
}

/// The way in which a branch's condition divides a group of threads.
enum Sorted {
    AllTrue,
    AllFalse,
    /// The threads differ, and this set has those whose condition is true.
    Split(Lanes),
}
