//! Instructions that the user wrote with `ptx!`.

use la_arena::Idx;
use serde::{Deserialize, Serialize};

use super::Scalar;

pub type AssemblyId = Idx<Assembly>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assembly {
    pub template: Vec<TemplatePiece>,
    /// Each has a slot in the frame, in this order.
    pub operands: Vec<(Direction, Scalar)>,
    pub reach: AssemblyReach,
}

impl Assembly {
    /// In bytes.
    pub const SLOT: u64 = 8;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TemplatePiece {
    Text(String),
    Operand(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Direction {
    In,
    Out,
    InOut,
}

/// What the user promises that it leaves alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AssemblyReach {
    /// Its outputs are a function of its inputs.
    Pure,
    /// It touches no memory.
    NoMemory,
    Anything,
}
