//! What a traced thread knows about a value, and what that rests on.

use crate::{analysis::block_shape::thread_idx, ir::*};

/// A launch in which the traced block is full, and has work for several iterations.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub(super) block: [u32; 3],
    /// The traced block's index, on every axis.
    pub(super) block_idx: u32,
    /// The value of every length and integer argument.
    pub(super) extent: u32,
    pub(super) warp_size: u32,
}

#[derive(Clone, Copy)]
pub(super) enum AbstractValue {
    /// The value is data, or is in doubt for another reason.
    Unknown,
    Number(Const, Basis),
    /// A place in shared memory that is the same in every launch.
    Shared(MemoryId, u64),
}

/// What a number was computed from.
#[derive(Clone, Copy, Default)]
pub(super) struct Basis {
    thread: bool,
    /// Whether the number rests on something that the [`Sample`] made up.
    pub(super) launch: bool,
    /// Whether the number rests on a test of the launch that is the same in every thread, and so may select a mode.
    pub(super) choice: bool,
}

impl Sample {
    /// Gives what a thread knows about a value before it starts.
    pub(super) fn initial(self, kernel: &Kernel, data: ValueData, thread: u32) -> AbstractValue {
        let fixed = Basis::default();
        let (own, made_up) = (Basis { thread: true, ..fixed }, Basis { launch: true, ..fixed });
        let number = |number, basis| AbstractValue::Number(Const::new(data.ty, u128::from(number)), basis);
        match data.def {
            Def::Const(constant) => AbstractValue::Number(constant, fixed),
            Def::Param(_) if data.ty.is_int() && u128::from(self.extent) <= Const::max_of(data.ty).bits() => {
                number(self.extent, made_up)
            }
            Def::Builtin(Builtin::ThreadIdx(axis)) => number(thread_idx(self.block, thread)[axis as usize], own),
            Def::Builtin(Builtin::Lane) => number(thread % self.warp_size, own),
            Def::Builtin(Builtin::BlockDim(axis)) => number(self.block[axis as usize], fixed),
            Def::Builtin(Builtin::WarpSize) => number(self.warp_size, fixed),
            Def::Builtin(Builtin::BlockIdx(_)) => number(self.block_idx, made_up),
            Def::Builtin(Builtin::GridDim(_)) => number(2, made_up),
            Def::Base(memory) if matches!(kernel.memories[memory].space, Space::Shared | Space::DynamicShared) => {
                AbstractValue::Shared(memory, 0)
            }
            Def::Builtin(Builtin::Sm | Builtin::Vendor)
            | Def::Param(_)
            | Def::Base(_)
            | Def::Op(_)
            | Def::Effect
            | Def::Label(_) => AbstractValue::Unknown,
        }
    }
}

impl AbstractValue {
    pub(super) fn result_of(op: Op<AbstractValue>) -> AbstractValue {
        match op {
            Op::Offset {
                base: AbstractValue::Shared(memory, offset),
                index: AbstractValue::Number(index, basis),
                stride,
            } if !basis.launch => {
                AbstractValue::Shared(memory, offset.wrapping_add((index.to_i128() as u64).wrapping_mul(stride)))
            }
            Op::Offset { .. } => AbstractValue::Unknown,
            Op::Select { cond: AbstractValue::Number(cond, basis), then, otherwise } if !basis.launch => {
                match if cond.is_true() { then } else { otherwise } {
                    AbstractValue::Number(number, own) => AbstractValue::Number(number, own.and(basis)),
                    other => other,
                }
            }
            _ => Self::arithmetic(op),
        }
    }

    /// Marks a value as the outcome of a choice that another launch could make differently.
    pub(super) fn chosen(self) -> AbstractValue {
        match self {
            AbstractValue::Number(number, basis) => {
                AbstractValue::Number(number, Basis { launch: true, choice: true, ..basis })
            }
            AbstractValue::Unknown | AbstractValue::Shared(..) => AbstractValue::Unknown,
        }
    }

    fn arithmetic(op: Op<AbstractValue>) -> AbstractValue {
        let (mut basis, mut is_known) = (Basis::default(), true);
        let op = op.map(|operand| match operand {
            AbstractValue::Number(number, own) => {
                basis = basis.and(own);
                number
            }
            AbstractValue::Unknown | AbstractValue::Shared(..) => {
                is_known = false;
                Const::bool(false)
            }
        });
        match op {
            // Only a limit, as in `i < n`, is taken for a mere guard. This may be meant to pick one thread.
            Op::Compare(Compare::Eq | Compare::Ne, ..) if basis.launch && basis.thread => {
                return AbstractValue::Unknown;
            }
            Op::Compare(..) => basis.choice |= basis.launch && !basis.thread,
            _ => {}
        }
        match is_known.then(|| op.evaluate()) {
            Some(Some(number)) => AbstractValue::Number(number, basis),
            _ => AbstractValue::Unknown,
        }
    }
}

impl Basis {
    fn and(self, other: Self) -> Self {
        Self {
            thread: self.thread | other.thread,
            launch: self.launch | other.launch,
            choice: self.choice | other.choice,
        }
    }
}
