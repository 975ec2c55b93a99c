//! What the CPU needs to run a row of threads along x as one loop, which LLVM can vectorise. The IR is not changed.
//!
//! A row is cut into stretches, in which no index wraps and each test of an index against a bound has one outcome.

mod ownership;
#[cfg(test)]
mod tests;

pub(crate) use self::ownership::{Bound, OwnedRange};
use super::{
    dependence::{Dependence, Lattice, Through, inputs_first},
    global_index::cannot_tell_blocks,
    provenance::Provenance,
};
use crate::ir::*;

pub(crate) struct Rows<'a> {
    kernel: &'a Kernel,
    changes: Dependence<Change>,
    /// The comparisons that have one outcome in a stretch, and the addresses that move by their stride there.
    pub(crate) steady: Vec<Value>,
    /// Whether a row may go on through the next blocks along x.
    pub(crate) spans_blocks: bool,
    pub(crate) owned_ranges: Vec<OwnedRange>,
}

/// How a value differs between threads.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    #[default]
    Never,
    BetweenRows,
    /// The value grows by one from each thread of a row to the next, until it or one of its operands wraps.
    Rises,
    /// The value cannot be worked out before the thread runs, or follows no such pattern.
    Irregular,
}

impl<'a> Rows<'a> {
    /// Analyses a kernel, whose threads must never wait for each other.
    pub(crate) fn of(kernel: &'a Kernel, provenance: &Provenance) -> Self {
        let is_shared = |(value, _)| match kernel.def(value) {
            Def::Base(memory) => matches!(kernel.memories[memory].space, Space::Shared | Space::DynamicShared),
            _ => false,
        };
        let spans_blocks = cannot_tell_blocks(kernel) && !kernel.used_values().iter().any(is_shared);
        let mut changes = Dependence::of(kernel, Through::NoEffects);
        for (value, &data) in kernel.values.iter() {
            changes.mark(value, Change::at_least(data));
        }
        let mut rows = Self { kernel, changes, steady: Vec::new(), spans_blocks, owned_ranges: Vec::new() };
        kernel.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Let(value) = stmt.kind {
                rows.classify(value);
            }
        });
        rows.owned_ranges = ownership::owned_ranges(&rows, provenance);
        rows
    }

    pub(crate) fn change(&self, value: Value) -> Change {
        self.changes.get(value)
    }

    /// Lists these values and all that they are computed from, each after its operands.
    pub(crate) fn with_operands(&self, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
        inputs_first(values, |value, add| {
            if let Def::Op(op) = self.kernel.def(value) {
                op.for_each_operand(add);
            }
        })
    }

    /// Marks an operation as irregular unless it changes as its operands do. They must have been classified.
    fn classify(&mut self, value: Value) {
        let (ty, change) = (self.kernel.ty(value), self.change(value));
        let rises = |operand| self.change(operand) == Change::Rises;
        let is_regular = match self.kernel.op_of(value) {
            _ if change == Change::Irregular => return,
            // It would be worked out ahead of the check that guards it.
            Op::Binary(Binary::Div | Binary::Rem, _, b) if self.kernel.as_const(b).is_none_or(|b| b.to_i128() <= 0) => {
                false
            }
            _ if change < Change::Rises => true,
            Op::Compare(_, a, b) | Op::Offset { base: a, index: b, .. } if rises(a) != rises(b) => {
                self.steady.push(value);
                false
            }
            _ if !ty.is_int() || !matches!(ty.bits(), 32 | 64) => false,
            Op::Convert(..) | Op::Bitcast(..) => true,
            Op::Binary(Binary::Add(_), a, b) => rises(a) != rises(b),
            Op::Binary(Binary::Sub(_), _, b) => !rises(b),
            _ => false,
        };
        if !is_regular {
            self.changes.mark(value, Change::Irregular);
        }
    }
}

impl Change {
    /// Gives how a value changes whatever its operands do.
    fn at_least(ValueData { ty, def }: ValueData) -> Self {
        match def {
            // How a device rounds is the back end's affair.
            _ if ty.is_float() => Self::Irregular,
            Def::Const(_) | Def::Param(_) | Def::Op(_) => Self::Never,
            Def::Builtin(Builtin::BlockDim(_) | Builtin::GridDim(_) | Builtin::WarpSize) => Self::Never,
            Def::Builtin(Builtin::ThreadIdx(Axis::X)) => Self::Rises,
            Def::Builtin(Builtin::ThreadIdx(_) | Builtin::BlockIdx(_)) | Def::Base(_) => Self::BetweenRows,
            Def::Builtin(Builtin::Lane | Builtin::Sm | Builtin::Vendor) | Def::Effect | Def::Label(_) => {
                Self::Irregular
            }
        }
    }
}

impl Lattice for Change {
    fn join(self, other: Self) -> Self {
        self.max(other)
    }
}
