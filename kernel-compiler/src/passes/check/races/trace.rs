//! Runs one thread, and lists the accesses to shared memory that it is sure to make.

use std::mem;

use super::{
    abstract_value::{AbstractValue, Sample},
    block_summary::{BlockSummaries, Inside},
};
use crate::{ir::*, source::Loc};

/// The most statements that one thread may run. This bounds the pass's time, and what lies beyond is not examined.
const MAX_STEPS: usize = 2500;

/// A loop that can be stepped over is followed this far, which saves steps for what comes after it.
const MAX_QUIET_ITERATIONS: u32 = 8;

#[derive(Clone, Copy)]
pub(super) struct TracedAccess {
    pub(super) memory: MemoryId,
    pub(super) offset: u64,
    pub(super) action: Action,
    pub(super) at: Loc,
    /// The thread's number in the block.
    pub(super) thread: u32,
    /// The number of block barriers that the thread has passed.
    pub(super) barriers: u32,
    /// The number of warp barriers that the thread has passed since the last block barrier.
    pub(super) warp_barriers: u32,
    outermost_loop: Option<Iteration>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Read,
    /// A store, with its value if that is known.
    Write(Option<Const>),
}

#[derive(Clone, Copy)]
struct Iteration {
    label: Label,
    number: u32,
    /// How many blocks are around the loop.
    depth: usize,
}

impl TracedAccess {
    pub(super) fn is_in_another_iteration(&self, other: &Self) -> bool {
        self.outermost_loop.zip(other.outermost_loop).is_some_and(|(a, b)| a.label == b.label && a.number != b.number)
    }
}

/// Traces one thread. It gives `None` if the thread panics.
pub(super) fn run(
    kernel: &Kernel,
    summaries: &BlockSummaries,
    sample: Sample,
    thread: u32,
) -> Option<Vec<TracedAccess>> {
    let mut trace = Trace {
        kernel,
        summaries,
        thread,
        values: kernel.values.values().map(|&data| sample.initial(kernel, data, thread)).collect(),
        steps: 0,
        barriers: 0,
        warp_barriers: 0,
        has_chosen: false,
        blocks: Vec::new(),
        loops: Vec::new(),
        accesses: Vec::new(),
    };
    (trace.body(&kernel.body) != Flow::Panic).then_some(trace.accesses)
}

struct Trace<'a> {
    kernel: &'a Kernel,
    summaries: &'a BlockSummaries,
    thread: u32,
    values: Vec<AbstractValue>,
    steps: usize,
    barriers: u32,
    warp_barriers: u32,
    /// Whether another launch could take another way to the end of the current block.
    has_chosen: bool,
    /// The blocks around the current statement, outermost first.
    blocks: Vec<Label>,
    loops: Vec<Iteration>,
    accesses: Vec<TracedAccess>,
}

/// How a body was left.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Jump(Label),
    /// The way on is unknown. The trace resumes after the nearest closed block, if that is quiet.
    Lost,
    End,
    Panic,
}

/// What one side of a branch does, if it does nothing else.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Panics(PanicKind),
    Returns,
    LeavesLoop,
    Works,
}

impl Trace<'_> {
    fn body(&mut self, body: &Body) -> Flow {
        for (position, stmt) in body.stmts.iter().enumerate() {
            self.steps += 1;
            match stmt.kind {
                StmtKind::Let(value) => {
                    let op = self.kernel.op_of(value);
                    self.set(value, AbstractValue::result_of(op.map(|operand| self.get(operand))));
                }
                StmtKind::Effect { effect, result } => match effect {
                    Effect::Load { address, .. } => self.access(address, Action::Read, stmt.at),
                    Effect::Store { address, value, .. } => {
                        let value =
                            if let AbstractValue::Number(number, _) = self.get(value) { Some(number) } else { None };
                        self.access(address, Action::Write(value), stmt.at);
                    }
                    Effect::Barrier | Effect::Count(_) => (self.barriers, self.warp_barriers) = (self.barriers + 1, 0),
                    Effect::WarpBarrier => self.warp_barriers += 1,
                    _ if self.summaries.may_order(effect, result) => return Flow::End,
                    _ => {}
                },
                StmtKind::If { cond, body: ref then } => match self.decide(cond, then, body, position) {
                    Some(true) => return self.body(then),
                    Some(false) => {}
                    None => return Flow::Lost,
                },
                StmtKind::Block { label, ref body } => match self.block(label, body) {
                    Flow::Jump(target) if target == label => {}
                    flow => return flow,
                },
            }
        }
        self.steps += 1;
        match &body.exit {
            _ if self.steps > MAX_STEPS => Flow::End,
            Exit::Jump { label, args } => {
                self.pass(*label, args);
                Flow::Jump(*label)
            }
            Exit::Loop(inner) => self.repeat(inner),
            Exit::Return => Flow::End,
            Exit::Panic { .. } | Exit::Unreachable => Flow::Panic,
        }
    }

    fn block(&mut self, label: Label, body: &Body) -> Flow {
        let (had_chosen, closed) = (mem::take(&mut self.has_chosen), self.summaries.closed(label));
        self.blocks.push(label);
        let flow = self.body(body);
        self.blocks.pop();
        self.has_chosen = had_chosen || (self.has_chosen && closed.is_none());
        match (flow, closed) {
            (Flow::Lost, Some(Inside::Pure | Inside::Quiet)) => {
                self.kernel.labels[label].params.iter().for_each(|&param| self.set(param, AbstractValue::Unknown));
                Flow::Jump(label)
            }
            (Flow::Lost, Some(Inside::MayOrder)) => Flow::End,
            _ => flow,
        }
    }

    fn repeat(&mut self, inner: &Loop) -> Flow {
        let is_quiet = self.nearest_closed().is_some_and(|inside| inside < Inside::MayOrder);
        self.pass(inner.label, &inner.init);
        for number in 0..if is_quiet { MAX_QUIET_ITERATIONS } else { u32::MAX } {
            self.loops.push(Iteration { label: inner.label, number, depth: self.blocks.len() });
            let flow = self.body(&inner.body);
            self.loops.pop();
            if flow != Flow::Jump(inner.label) {
                return flow;
            }
        }
        Flow::Lost
    }

    fn nearest_closed(&self) -> Option<Inside> {
        self.blocks.iter().rev().find_map(|&block| self.summaries.closed(block))
    }

    /// Whether the thread enters `then`, the body of the `If` at this position of `outer`. `None` if that is in doubt.
    fn decide(&mut self, cond: Value, then: &Body, outer: &Body, position: usize) -> Option<bool> {
        let cond = match self.get(cond) {
            AbstractValue::Number(cond, basis) if !basis.launch => return Some(cond.is_true()),
            AbstractValue::Number(cond, basis) => Some((cond.is_true(), basis)),
            AbstractValue::Unknown | AbstractValue::Shared(..) => None,
        };
        let sides = [self.side(&outer.stmts[position + 1..], &outer.exit), self.side(&then.stmts, &then.exit)];
        let Some((holds, basis)) = cond else {
            // The data is taken to be valid.
            return sides.iter().position(|side| matches!(side, Side::Panics(_))).map(|side| side == 0);
        };
        match (sides[usize::from(holds)], sides[usize::from(!holds)]) {
            // And each buffer to be long enough.
            (Side::Panics(PanicKind::Bounds), _) => Some(!holds),
            _ if !basis.choice => Some(holds),
            // A choice between working and stopping is no choice of how to work.
            (Side::Panics(_) | Side::Returns, _) | (_, Side::Panics(_) | Side::Returns | Side::LeavesLoop) => {
                Some(holds)
            }
            (taken @ (Side::LeavesLoop | Side::Works), Side::Works) => {
                // A loop that never ran may be one that every real launch runs, with its barriers.
                let ends_loop = taken == Side::LeavesLoop && self.loops.last().is_some_and(|it| it.number > 0);
                self.has_chosen = true;
                (ends_loop || self.nearest_closed() == Some(Inside::Pure)).then_some(holds)
            }
        }
    }

    fn side(&self, stmts: &[Stmt], exit: &Exit) -> Side {
        let leaves = |it: &Iteration, label| {
            self.blocks[..it.depth].contains(&label)
                || (it.label != label && self.loops.iter().any(|it| it.label == label))
        };
        let side = match *exit {
            Exit::Panic { site, .. } => Side::Panics(self.kernel.panics[site].kind),
            Exit::Return => Side::Returns,
            Exit::Jump { label, .. } if self.loops.last().is_some_and(|it| leaves(it, label)) => Side::LeavesLoop,
            Exit::Jump { .. } | Exit::Loop(_) | Exit::Unreachable => return Side::Works,
        };
        if stmts.iter().all(|stmt| matches!(stmt.kind, StmtKind::Let(_))) { side } else { Side::Works }
    }

    fn access(&mut self, address: Value, action: Action, at: Loc) {
        if let AbstractValue::Shared(memory, offset) = self.get(address) {
            let Self { thread, barriers, warp_barriers, .. } = *self;
            let outermost_loop = self.loops.first().copied();
            self.accesses.push(TracedAccess {
                memory,
                offset,
                action,
                at,
                thread,
                barriers,
                warp_barriers,
                outermost_loop,
            });
        }
    }

    fn pass(&mut self, label: Label, args: &[Value]) {
        let args: Vec<_> =
            args.iter().map(|&arg| if self.has_chosen { self.get(arg).chosen() } else { self.get(arg) }).collect();
        self.kernel.labels[label].params.iter().zip(args).for_each(|(&param, arg)| self.set(param, arg));
    }

    fn get(&self, value: Value) -> AbstractValue {
        self.values[value.into_raw().into_u32() as usize]
    }

    fn set(&mut self, value: Value, known: AbstractValue) {
        self.values[value.into_raw().into_u32() as usize] = known;
    }
}
