//! Finds the local memories that are only tables: each place in one is given a single value, known from the start.
//!
//! An argument or an array of constants ends up in such a memory when it is indexed at run time. Local memory starts
//! unspecified, so a table may be taken to hold its values all along, wherever the stores are.

use std::collections::{BTreeMap, BTreeSet};

use super::provenance::{Origins, Provenance};
use crate::ir::*;

/// The [ambient](Def::is_ambient) value at each offset that is written. No two overlap.
pub(crate) type Table = BTreeMap<u64, Value>;

/// A local memory, and an offset into it.
pub(crate) type Place = (MemoryId, u64);

#[derive(Default)]
pub(crate) struct Tables(BTreeMap<MemoryId, Table>);

impl Tables {
    pub(crate) fn of(kernel: &Kernel) -> Self {
        let (mut tables, mut other_writes) = (BTreeMap::<MemoryId, Table>::new(), BTreeSet::new());
        let mut has_assembly = false;
        kernel.body.for_each_stmt(&mut |stmt| match stmt.kind {
            StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } => {
                let place = local_place(kernel, address).filter(|_| kernel.def(value).is_ambient());
                let entry =
                    place.map(|(memory, offset)| *tables.entry(memory).or_default().entry(offset).or_insert(value));
                if entry != Some(value) {
                    other_writes.insert(address);
                }
            }
            StmtKind::Effect { effect: Effect::Atomic { address, .. }, .. } => _ = other_writes.insert(address),
            StmtKind::Effect { effect: Effect::Assembly { id, frame }, .. } => match kernel.assemblies[id].reach {
                AssemblyReach::Pure | AssemblyReach::NoMemory => _ = other_writes.insert(frame),
                AssemblyReach::Anything => has_assembly = true,
            },
            StmtKind::Effect { .. } | StmtKind::Let(_) | StmtKind::If { .. } | StmtKind::Block { .. } => {}
        });
        tables.retain(|_, table| {
            let ends = table.iter().map(|(offset, &value)| offset + kernel.ty(value).size());
            ends.zip(table.keys().skip(1)).all(|(end, &next)| end <= next)
        });
        if tables.is_empty() || has_assembly {
            return Self::default();
        }

        let provenance = Provenance::of(kernel);
        for address in other_writes {
            let Origins::Known(origins) = provenance.origins(address) else { return Self::default() };
            for memory in origins.iter().filter_map(|origin| origin.as_local(kernel)) {
                tables.remove(&memory);
            }
        }
        Self(tables)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (MemoryId, &Table)> {
        self.0.iter().map(|(&memory, table)| (memory, table))
    }

    /// Gives the place that `address` points to, if that is at a constant offset in a table.
    pub(crate) fn place(&self, kernel: &Kernel, address: Value) -> Option<Place> {
        local_place(kernel, address).filter(|(memory, _)| self.0.contains_key(memory))
    }
}

fn local_place(kernel: &Kernel, mut address: Value) -> Option<Place> {
    let mut offset = 0i64;
    while let Def::Op(Op::Offset { base, index, stride }) = kernel.def(address) {
        (address, offset) = (base, offset.wrapping_add(kernel.constant_bytes(index, stride)?));
    }
    let Def::Base(memory) = kernel.def(address) else { return None };
    let offset = u64::try_from(offset).ok()?;
    (kernel.memories[memory].space == Space::Local).then_some((memory, offset))
}
