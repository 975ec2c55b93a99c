//! What a traced thread knows about a value, and what that rests on.

use crate::{analysis::block_shape::thread_idx, ir::*};

/// A launch in which the traced block is full, and has work for several iterations.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub(super) block: [u32; 3],
    /// On every axis.
    pub(super) block_idx: u32,
    /// Every length and integer argument.
    pub(super) extent: u32,
    pub(super) warp_size: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Known {
    /// Data, and whatever else is in doubt.
    Nothing,
    Number(Const, Basis),
    /// A place in shared memory that is the same in every launch.
    Shared(MemoryId, u64),
}

/// What a number was computed from.
#[derive(Clone, Copy, Default)]
pub(super) struct Basis {
    thread: bool,
    /// Something that [`Sample`] made up.
    pub(super) launch: bool,
    /// A test of the launch that is the same in every thread, and so may select a mode.
    pub(super) choice: bool,
}

impl Sample {
    /// What a thread knows about a value before it starts.
    pub(super) fn initial(self, kernel: &Kernel, data: ValueData, thread: u32) -> Known {
        let fixed = Basis::default();
        let (own, made_up) = (Basis { thread: true, ..fixed }, Basis { launch: true, ..fixed });
        let number = |number, basis| Known::Number(Const::new(data.ty, u128::from(number)), basis);
        match data.def {
            Def::Const(constant) => Known::Number(constant, fixed),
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
                Known::Shared(memory, 0)
            }
            Def::Builtin(Builtin::Sm | Builtin::Vendor)
            | Def::Param(_)
            | Def::Base(_)
            | Def::Op(_)
            | Def::Effect
            | Def::Label(_) => Known::Nothing,
        }
    }
}

impl Known {
    pub(super) fn result_of(op: Op<Known>) -> Known {
        match op {
            Op::Offset { base: Known::Shared(memory, offset), index: Known::Number(index, basis), stride }
                if !basis.launch =>
            {
                Known::Shared(memory, offset.wrapping_add((index.to_i128() as u64).wrapping_mul(stride)))
            }
            Op::Offset { .. } => Known::Nothing,
            Op::Select { cond: Known::Number(cond, basis), then, otherwise } if !basis.launch => {
                match if cond.is_true() { then } else { otherwise } {
                    Known::Number(number, own) => Known::Number(number, own.and(basis)),
                    other => other,
                }
            }
            _ => Self::arithmetic(op),
        }
    }

    /// The same value, as the outcome of a choice.
    pub(super) fn chosen(self) -> Known {
        match self {
            Known::Number(number, basis) => Known::Number(number, Basis { launch: true, choice: true, ..basis }),
            Known::Nothing | Known::Shared(..) => Known::Nothing,
        }
    }

    fn arithmetic(op: Op<Known>) -> Known {
        let (mut basis, mut is_known) = (Basis::default(), true);
        let op = op.map(|operand| match operand {
            Known::Number(number, own) => {
                basis = basis.and(own);
                number
            }
            Known::Nothing | Known::Shared(..) => {
                is_known = false;
                Const::bool(false)
            }
        });
        match op {
            // Only a limit, as in `i < n`, is taken for a mere guard. This may be meant to pick one thread.
            Op::Compare(Compare::Eq | Compare::Ne, ..) if basis.launch && basis.thread => return Known::Nothing,
            Op::Compare(..) => basis.choice |= basis.launch && !basis.thread,
            _ => {}
        }
        match is_known.then(|| op.evaluate()) {
            Some(Some(number)) => Known::Number(number, basis),
            _ => Known::Nothing,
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
