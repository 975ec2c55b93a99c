//! The arrays that are in local memory.
//!
//! The IR has every array with an index that is not constant. LLVM takes some into registers once it has unrolled their
//! loops, and the PTX tells only the size of the rest. An array is reported if that size shows it to be among them.

use std::collections::BTreeMap;

use super::Finding;
use crate::{
    analysis::{
        addresses::{Addresses, MemoryAccess},
        lookup_tables::Tables,
        polynomial::Symbol,
        provenance::{Origins, Provenance},
    },
    ir::*,
    source::Loc,
};

/// What an address in an array depends on, from the easiest for LLVM to remove.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Index {
    Constant,
    /// The address may be constant once loops are unrolled.
    Counted,
    RunTime,
}

pub(super) fn findings(kernel: &Kernel, addresses: &Addresses, local_bytes: u64) -> Vec<Finding> {
    let (provenance, tables) = (Provenance::of(kernel), Tables::of(kernel));
    let mut arrays = BTreeMap::<MemoryId, (Index, Loc)>::new();
    for access in addresses.accesses(None) {
        let Origins::Known(origins) = provenance.origins(access.pointer) else { continue };
        let index = index(kernel, &access);
        for memory in origins.iter().filter_map(|origin| origin.as_local(kernel)) {
            let hardest = arrays.entry(memory).or_insert((index, access.at));
            if index > hardest.0 {
                *hardest = (index, access.at);
            }
        }
    }
    // A table of arguments is usually read where the launch put it.
    let is_bound = |id, index| index == Index::RunTime && tables.iter().all(|(table, _)| table != id);
    let size = |id: MemoryId| kernel.memories[id].size;
    let padded = |id: MemoryId| {
        let (size, align) = kernel.memories[id].footprint();
        size.next_multiple_of(align.into())
    };
    let all: u64 = arrays.keys().map(|&id| padded(id)).sum();
    let bound: u64 = arrays.iter().filter(|&(&id, &(index, _))| is_bound(id, index)).map(|(&id, _)| size(id)).sum();
    let is_certain = |id, index| local_bytes > all - padded(id) || is_bound(id, index) && local_bytes >= bound;
    (arrays.into_iter().filter(|&(id, (index, _))| index != Index::Constant && is_certain(id, index)))
        .map(|(id, (_, access))| {
            let Memory { ref name, size: bytes, .. } = kernel.memories[id];
            Finding::LocalMemory { name: name.clone(), bytes, access }
        })
        .collect()
}

fn index(kernel: &Kernel, access: &MemoryAccess) -> Index {
    let of_symbol = |symbol| match symbol {
        Symbol::Value(value) => match kernel.def(value) {
            Def::Base(_) => Index::Constant,
            _ if is_from_outside(kernel, value, MAX_DEPTH) => Index::RunTime,
            _ => Index::Counted,
        },
        Symbol::Trips(_) | Symbol::StepSum(_) => Index::Counted,
    };
    access.address.symbols().map(of_symbol).max().unwrap_or(Index::Constant)
}

const MAX_DEPTH: u32 = 6;

/// Whether a value is plainly computed from an argument, the thread's place or memory.
fn is_from_outside(kernel: &Kernel, value: Value, depth: u32) -> bool {
    match kernel.def(value) {
        Def::Param(_) | Def::Builtin(_) | Def::Effect => true,
        Def::Op(op) if depth > 0 => {
            let mut found = false;
            op.for_each_operand(|operand| found = found || is_from_outside(kernel, operand, depth - 1));
            found
        }
        Def::Op(_) | Def::Const(_) | Def::Base(_) | Def::Label(_) => false,
    }
}
