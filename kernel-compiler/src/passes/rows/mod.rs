//! What the CPU needs to run a row of threads along x as one loop, which LLVM can vectorise. The IR is not changed.
//!
//! A row is cut into stretches, in which no index wraps and each test of an index against a bound has one outcome.

mod ownership;
#[cfg(test)]
mod tests;

use la_arena::ArenaMap;

pub(crate) use self::ownership::{Bound, Territory};
use super::{provenance::Provenance, tune::cannot_tell_blocks};
use crate::ir::*;

pub(crate) struct Rows<'a> {
    kernel: &'a Kernel,
    /// Of the operations that can be worked out before the thread runs.
    changes: ArenaMap<Value, Change>,
    /// The comparisons that have one outcome in a stretch, and the addresses that move by their stride there.
    pub(crate) steady: Vec<Value>,
    /// Whether a row may go on through the next blocks along x.
    pub(crate) spans_blocks: bool,
    pub(crate) territories: Vec<Territory>,
}

/// How a value differs between threads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    Never,
    BetweenRows,
    /// By one from each thread of a row to the next, until it or one of its operands wraps.
    Rises,
}

impl<'a> Rows<'a> {
    /// Its threads must never wait for each other.
    pub(crate) fn of(kernel: &'a Kernel, provenance: &Provenance) -> Self {
        let is_shared = |(value, _)| match kernel.def(value) {
            Def::Base(memory) => matches!(kernel.memories[memory].space, Space::Shared | Space::DynamicShared),
            _ => false,
        };
        let spans_blocks = cannot_tell_blocks(kernel) && !kernel.used_values().iter().any(is_shared);
        let mut rows =
            Self { kernel, changes: ArenaMap::new(), steady: Vec::new(), spans_blocks, territories: Vec::new() };
        kernel.body.for_each_stmt(&mut |stmt| {
            if let StmtKind::Let(value) = stmt.kind
                && let Def::Op(op) = kernel.def(value)
            {
                rows.classify(value, op);
            }
        });
        rows.territories = ownership::territories(&rows, provenance);
        rows
    }

    pub(crate) fn change(&self, value: Value) -> Option<Change> {
        match self.kernel.def(value) {
            // How a device rounds is the back end's affair.
            _ if self.kernel.ty(value).is_float() => None,
            Def::Const(_) | Def::Param(_) => Some(Change::Never),
            Def::Builtin(Builtin::BlockDim(_) | Builtin::GridDim(_) | Builtin::WarpSize) => Some(Change::Never),
            Def::Builtin(Builtin::ThreadIdx(Axis::X)) => Some(Change::Rises),
            Def::Builtin(Builtin::ThreadIdx(_) | Builtin::BlockIdx(_)) | Def::Base(_) => Some(Change::BetweenRows),
            Def::Op(_) => self.changes.get(value).copied(),
            Def::Builtin(Builtin::Lane | Builtin::Sm | Builtin::Vendor) | Def::Effect | Def::Label(_) => None,
        }
    }

    /// These values and all that they are made of, each after its operands.
    pub(crate) fn with_operands(&self, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let (mut ordered, mut seen) = (Vec::new(), ArenaMap::new());
        let mut stack: Vec<_> = values.into_iter().map(|value| (value, false)).collect();
        while let Some((value, is_ready)) = stack.pop() {
            if is_ready {
                ordered.push(value);
            } else if seen.insert(value, ()).is_none() {
                stack.push((value, true));
                if let Def::Op(op) = self.kernel.def(value) {
                    op.for_each_operand(|operand| stack.push((operand, false)));
                }
            }
        }
        ordered
    }

    fn classify(&mut self, value: Value, op: Op) {
        let (ty, mut most) = (self.kernel.ty(value), Some(Change::Never));
        op.for_each_operand(|operand| most = most.zip(self.change(operand)).map(|(a, b)| a.max(b)));
        let Some(most) = most.filter(|_| !ty.is_float()) else { return };
        let rises = |operand| self.change(operand) == Some(Change::Rises);
        let is_known = match op {
            // It is worked out ahead of the check that guards it.
            Op::Binary(Binary::Div | Binary::Rem, _, b) if self.kernel.as_const(b).is_none_or(|b| b.to_i128() <= 0) => {
                false
            }
            _ if most < Change::Rises => true,
            Op::Compare(_, a, b) | Op::Offset { base: a, index: b, .. } if rises(a) != rises(b) => {
                return self.steady.push(value);
            }
            _ if !ty.is_int() || !matches!(ty.bits(), 32 | 64) => false,
            Op::Convert(..) | Op::Bitcast(..) => true,
            Op::Binary(Binary::Add(_), a, b) => rises(a) != rises(b),
            Op::Binary(Binary::Sub(_), _, b) => !rises(b),
            _ => false,
        };
        self.changes.extend(is_known.then_some((value, most)));
    }
}
