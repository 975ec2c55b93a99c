//! A variant's skeleton: its control flow and its addresses, with all its other work reduced to counts.
//!
//! The runtime [runs](Skeleton::run) it for a sample thread, to learn what a launch would cost in that variant. An error
//! in a skeleton can cost speed, but not correctness.

mod run;

use serde::{Deserialize, Serialize};

pub use self::run::{Sample, Work};
use crate::{Builtin, Op, ParamSlot, Scalar};

/// The part of a variant that no data can change. It has the structure of the compiler's IR.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Skeleton {
    /// The first value of each [`Slot`].
    pub slots: Vec<Input>,
    /// The bodies, each before those that hold it. So the last is the whole kernel's.
    pub bodies: Vec<Body>,
}

/// A variable, as an index into [`Skeleton::slots`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Slot(pub u32);

/// An index into [`Skeleton::bodies`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BodyId(pub u32);

/// The end of a block, or the start of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Input {
    Number(Scalar, u128),
    Param(ParamSlot),
    Builtin(Builtin),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body {
    pub steps: Vec<Step>,
    pub exit: Exit,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Let(Slot, Op<Slot>),
    /// Straight code, which waits for memory this many times.
    Compute {
        instructions: f32,
        round_trips: f32,
    },
    /// Accesses to a buffer, of `size` bytes each, at constant distances from `base`. Data decides it if it is `None`.
    Access {
        base: Option<Slot>,
        kind: AccessKind,
        size: u8,
        count: u32,
    },
    If(Test, BodyId),
    Block(Label, BodyId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

/// What decides a branch.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Test {
    Slot(Slot),
    /// A vote decides, for the whole warp. The likely side is taken.
    Vote {
        is_likely: bool,
    },
    /// Data decides. A warp may then run both sides, and goes on from the likely one.
    Data {
        is_likely: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Exit {
    Jump(Jump),
    /// Enters a loop, which is counted unless only data can end it.
    Loop {
        entry: Jump,
        body: BodyId,
        is_counted: bool,
    },
    End,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Jump {
    pub label: Label,
    /// The label's parameters, each with its argument.
    pub moves: Vec<(Slot, Slot)>,
}
