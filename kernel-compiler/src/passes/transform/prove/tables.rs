//! The range of the integers that a load can find in a table of constants.

use rustc_hash::FxHashMap;

use super::{
    fault::{Fault, planted},
    interval::Interval,
    limit::gcd,
};
use crate::{
    analysis::lookup_tables::Tables,
    ir::{Const, Def, Kernel, MemoryId, Op, Scalar, Space, Value},
};

pub(super) struct TableRanges<'a> {
    kernel: &'a Kernel,
    local: Tables,
    known: FxHashMap<Column, Option<Interval>>,
}

/// The places that one load can read: one in every `step` bytes of a memory, from `first` on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Column {
    memory: MemoryId,
    first: u64,
    step: u64,
    ty: Scalar,
}

/// The most entries that are read for one column. Offsets come in short tables, and a long one costs build time.
const MAX_ENTRIES: u64 = 1024;

impl<'a> TableRanges<'a> {
    pub(super) fn new(kernel: &'a Kernel) -> Self {
        Self { kernel, local: Tables::of(kernel), known: FxHashMap::default() }
    }

    /// Gives the range of the integer that a load from `address` gives, if that lies in a table.
    pub(super) fn of_load(&mut self, address: Value, ty: Scalar) -> Option<Interval> {
        let column = self.column(address, ty)?;
        if let Some(&known) = self.known.get(&column) {
            return known;
        }
        let range = self.range(column);
        *self.known.entry(column).or_insert(range)
    }

    fn column(&self, mut address: Value, ty: Scalar) -> Option<Column> {
        let (mut offset, mut step) = (0i64, 0);
        while let Def::Op(Op::Offset { base, index, stride }) = self.kernel.def(address) {
            match self.kernel.constant_bytes(index, stride) {
                Some(bytes) => offset = offset.checked_add(bytes)?,
                None => step = gcd(step, stride.into()),
            }
            address = base;
        }
        let Def::Base(memory) = self.kernel.def(address) else { return None };
        let size = self.kernel.memories[memory].size;
        let step = if step == 0 { size.max(1) } else { step as u64 };
        let first = if planted(Fault::FirstColumnOnly) { 0 } else { i128::from(offset).rem_euclid(step.into()) as u64 };
        (size / step <= MAX_ENTRIES).then_some(Column { memory, first, step, ty })
    }

    /// Reads a whole column. The load stays within its memory, so it gives one of these entries.
    fn range(&self, Column { memory, first, step, ty }: Column) -> Option<Interval> {
        let local = self.local.iter().find(|table| table.0 == memory).map(|table| table.1);
        let entry = |offset: u64| match &self.kernel.memories[memory].space {
            Space::Constant(bytes) => {
                let bytes = bytes.get(offset as usize..(offset + ty.size()) as usize)?;
                Some(Const::new(ty, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))))
            }
            _ => self.kernel.as_const(*local?.get(&offset)?).filter(|entry| entry.ty() == ty),
        };
        let last = self.kernel.memories[memory].size.checked_sub(ty.size())?;
        let entries = (first..=last).step_by(step as usize).map(|offset| Some(entry(offset)?.to_i128()));
        let entries: Vec<_> = entries.collect::<Option<_>>()?;
        Some(Interval::new(*entries.iter().min()?, *entries.iter().max()?))
    }
}
