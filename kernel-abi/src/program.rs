//! A kernel as the sanitizer runs it: flat code on registers, of which each thread has its own.
//!
//! A jump goes forward, except the one at the end of each loop. So threads that part come together again if those that
//! are furthest behind always run first.

use serde::{Deserialize, Serialize};

use super::{Atomic, Builtin, Expectation, MemoryOrder, Op, Outline, Place, Scalar, Shuffle};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub code: Vec<Instruction>,
    pub register_count: u32,
    /// The registers that are set before a thread starts, and never change.
    pub inputs: Vec<(Operand, Input)>,
    pub regions: Vec<Region>,
    /// Whether `f32` arithmetic flushes subnormals to zero.
    pub ftz: bool,
    /// The panic sites of each variant that is not tuned, in the order in which a launch tries the variants.
    pub variants: Vec<Vec<u32>>,
}

impl Program {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("it is plain data")
    }

    /// # Panics
    /// Unless the bytes come from this version's [`encode`](Self::encode).
    pub fn decode(bytes: &[u8]) -> Self {
        postcard::from_bytes(bytes).expect("the compiler has this crate's version")
    }
}

/// A typed register. A register holds 64 bits, so a 128-bit value takes the next one too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operand {
    pub register: u32,
    pub ty: Scalar,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Input {
    Const(u128),
    /// The value at this offset in the launch's parameters.
    Param(usize),
    Builtin(Builtin),
    /// The first byte of the region with this index.
    Start(usize),
}

/// An index into [`Program::code`].
pub type Pc = usize;

#[derive(Debug, Serialize, Deserialize)]
pub struct Instruction {
    pub action: Action,
    /// The instruction's place, or the kernel's if no report can name the instruction.
    pub place: Place,
}

/// What an instruction does. No result shares a register with an operand.
#[derive(Debug, Serialize, Deserialize)]
pub enum Action {
    Compute {
        op: Op<Operand>,
        to: Operand,
    },
    Copy {
        from: Operand,
        to: Operand,
    },
    Load {
        address: Operand,
        align: u32,
        to: Operand,
    },
    Store {
        address: Operand,
        align: u32,
        value: Operand,
    },
    Atomic {
        access: Atomic<Operand>,
        address: Operand,
        order: MemoryOrder,
        to: Option<Operand>,
    },
    Fence(MemoryOrder),
    /// Waits for other threads. A thread between this instruction and `iteration_end` has skipped it in this iteration.
    Collective {
        collective: Collective,
        to: Option<Operand>,
        iteration_end: Pc,
    },
    Expect(Expectation<Operand>),
    Jump(Pc),
    JumpUnless {
        cond: Operand,
        to: Pc,
    },
    /// Ends an iteration of a loop that may be waiting for another thread. `state` is what the loop carries.
    GiveWay {
        state: Vec<Operand>,
    },
    Return,
    Panic {
        site: u32,
        values: Vec<Operand>,
    },
    Unreachable,
}

/// An operation at which threads wait for each other.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Collective {
    Barrier,
    Count(Operand),
    WarpBarrier,
    Ballot(Operand),
    Shuffle { mode: Shuffle, value: Operand, lane: Operand },
}

impl Collective {
    pub fn is_for_block(self) -> bool {
        matches!(self, Collective::Barrier | Collective::Count(_))
    }
}

impl Action {
    /// Visits each operand of the action, and then its result.
    pub fn for_each_operand(&mut self, mut f: impl FnMut(&mut Operand)) {
        let mut changed = |mut operand| {
            f(&mut operand);
            operand
        };
        let (operands, result): (Vec<&mut Operand>, _) = match self {
            Action::Compute { op, to } => {
                *op = op.map(&mut changed);
                (Vec::new(), Some(to))
            }
            Action::Copy { from: operand, to } | Action::Load { address: operand, to, .. } => (vec![operand], Some(to)),
            Action::Store { address, value, .. } => (vec![address, value], None),
            Action::Atomic { access, address, to, .. } => {
                *access = access.map(&mut changed);
                (vec![address], to.as_mut())
            }
            Action::Collective { collective, to, .. } => match collective {
                Collective::Barrier | Collective::WarpBarrier => (Vec::new(), None),
                Collective::Count(vote) | Collective::Ballot(vote) => (vec![vote], to.as_mut()),
                Collective::Shuffle { value, lane, .. } => (vec![value, lane], to.as_mut()),
            },
            Action::Expect(expectation) => return *expectation = expectation.map(changed),
            Action::JumpUnless { cond, .. } => (vec![cond], None),
            Action::GiveWay { state: values } | Action::Panic { values, .. } => (values.iter_mut().collect(), None),
            Action::Fence(_) | Action::Jump(_) | Action::Return | Action::Unreachable => return,
        };
        operands.into_iter().chain(result).for_each(|operand| *operand = changed(*operand));
    }
}

/// Memory that a pointer may point into, and must not leave.
#[derive(Debug, Serialize, Deserialize)]
pub struct Region {
    pub home: Home,
    /// Whether any access to the region is not atomic. Only then can it have a race.
    pub has_plain_access: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Home {
    /// A buffer that the launch passes. `address_at` is the offset of its address in the launch's parameters.
    Buffer {
        address_at: usize,
        is_writable: bool,
        contents: Sequence,
    },
    /// A buffer that the runtime adds, for the library's use.
    Scratch {
        address_at: usize,
        contents: Sequence,
    },
    Shared {
        name: String,
        size: usize,
        outline: Outline,
    },
    /// The `#[shared]` parameters, each at the next multiple of its alignment.
    DynamicShared(Vec<(Sequence, usize)>),
    Local {
        name: String,
        size: usize,
    },
    Constant(Vec<u8>),
}

/// A slice or a tensor.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sequence {
    pub name: String,
    pub element_size: u64,
    pub element: Outline,
    /// The offset in the launch's parameters of each axis's length, and below of its stride. A slice has no strides.
    pub lens_at: Vec<usize>,
    pub strides_at: Vec<usize>,
}
