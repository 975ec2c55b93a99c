//! Code that only NVIDIA's GPUs have: what the user wrote with `ptx!`, and calls of other people's functions.

use la_arena::Idx;
use serde::{Deserialize, Serialize};

use super::{Effect, Kernel, Scalar, Sm, StmtKind};
use crate::source::Loc;

pub type AssemblyId = Idx<Assembly>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assembly {
    pub code: AssemblyCode,
    /// The operands, in the order of their slots in the frame: the local memory that [`Effect::Assembly`] is given.
    pub operands: Vec<(Direction, Scalar)>,
    pub reach: AssemblyReach,
    pub needs: AssemblyNeeds,
}

/// What the options of a `ptx!` say that its instructions need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AssemblyNeeds {
    /// The first architecture that has the instructions.
    pub architecture: Option<Sm>,
    /// The first PTX version that has the instructions: 84 for 8.4.
    pub ptx_version: Option<u32>,
    /// Whether the instructions wait for other threads, and would go on waiting for one that has panicked.
    pub waits: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AssemblyCode {
    Template(Vec<TemplatePiece>),
    /// A call of a linked function. The operands are its arguments, and then its result if it has one.
    Foreign(String),
    /// A call of libdevice's function of this name, without `__nv_`. Its operands are as for `Foreign`.
    Libdevice(String),
}

impl Kernel {
    /// Lists each assembly that the body still runs, with its position.
    pub fn assemblies_run(&self) -> Vec<(&Assembly, Loc)> {
        let mut found = Vec::new();
        self.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Effect { effect: Effect::Assembly { id, .. }, .. } = stmt.kind {
                found.push((&self.assemblies[id], stmt.at));
            }
        });
        found
    }

    /// The symbol and the place of each call of a linked function.
    pub fn foreign_calls(&self) -> impl Iterator<Item = (&str, Loc)> {
        self.assemblies_run().into_iter().filter_map(|(assembly, at)| match &assembly.code {
            AssemblyCode::Foreign(symbol) => Some((&**symbol, at)),
            AssemblyCode::Template(_) | AssemblyCode::Libdevice(_) => None,
        })
    }
}

impl Assembly {
    /// The size in bytes of an operand's slot in the frame.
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

/// How far an assembly's effects reach, as the user promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AssemblyReach {
    /// The outputs are a function of the inputs.
    Pure,
    /// The code touches no memory.
    NoMemory,
    Anything,
}
