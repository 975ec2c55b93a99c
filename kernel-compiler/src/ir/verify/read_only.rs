//! Refuses a store or an atomic write through a read-only parameter or a constant, whatever the front end concluded.
//!
//! It follows those pointers through offsets, selects, labels and memory. One memory may hold writable pointers beside
//! them, so it tells the cells of a memory apart. A load that may reach several counts only if each holds such a
//! pointer.

use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

use super::{BrokenRule, VerifyError};
use crate::ir::*;

pub(super) fn check(kernel: &Kernel) -> Result<(), VerifyError> {
    let mut analysis = Analysis { kernel, sources: ArenaMap::new(), cells: FxHashMap::default(), is_complete: true };
    let flows = Vec::from_iter(kernel.pointer_flows().into_iter().filter_map(|flow| analysis.locate_flow(flow)));
    while flows.iter().filter(|&&flow| analysis.apply(flow)).count() > 0 {}
    let mut first_error = None;
    kernel.body.for_each_stmt(&mut |stmt| {
        let written = match stmt.kind {
            StmtKind::Effect { effect: Effect::Store { address, .. }, .. } => address,
            StmtKind::Effect { effect: Effect::Atomic { access, address, .. }, .. } if access.written().is_some() => {
                address
            }
            _ => return,
        };
        if let Some(name) = analysis.source(written) {
            first_error.get_or_insert_with(|| VerifyError { at: stmt.at, rule: BrokenRule::ReadOnly(name.to_owned()) });
        }
    });
    first_error.map_or(Ok(()), Err)
}

/// A [`PointerFlow`] whose address is known to be among certain cells of one memory.
#[derive(Clone, Copy)]
enum Flow {
    Copy { from: Value, to: Value },
    Load { from: (MemoryId, Cells), to: Value },
    Store { from: Value, to: (MemoryId, Cells) },
}

/// The offsets in a memory that are `offset` plus any multiple of `stride`, which is zero for a single one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Cells {
    offset: i128,
    stride: i128,
}

impl Cells {
    fn overlap(self, other: Self) -> bool {
        let (distance, step) = (self.offset - other.offset, gcd(self.stride, other.stride));
        distance.checked_rem(step).unwrap_or(distance) == 0
    }
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

struct Analysis<'k> {
    kernel: &'k Kernel,
    /// The name of the read-only memory that each pointer may point into.
    sources: ArenaMap<Value, &'k str>,
    /// The cells that pointers are stored in, each with the name of the read-only memory that they may point into.
    cells: FxHashMap<MemoryId, FxHashMap<Cells, Option<&'k str>>>,
    /// Whether the place of every store of a pointer is known.
    is_complete: bool,
}

impl<'k> Analysis<'k> {
    fn locate_flow(&mut self, flow: PointerFlow) -> Option<Flow> {
        match flow {
            PointerFlow::Copy { from, to } => Some(Flow::Copy { from, to }),
            PointerFlow::Load { address, to } => Some(Flow::Load { from: self.locate(address)?, to }),
            PointerFlow::Store { from, .. } if self.kernel.as_const(from).is_some() => None,
            PointerFlow::Store { address, from } => Some(Flow::Store { from, to: self.add_cells(address)? }),
        }
    }

    /// Notes that a pointer is stored at this address.
    fn add_cells(&mut self, address: Value) -> Option<(MemoryId, Cells)> {
        let place = self.locate(address);
        match place {
            Some((memory, cells)) => _ = self.cells.entry(memory).or_default().insert(cells, None),
            None => self.is_complete = false,
        }
        place
    }

    fn locate(&self, mut address: Value) -> Option<(MemoryId, Cells)> {
        let mut cells = Cells { offset: 0, stride: 0 };
        loop {
            match self.kernel.def(address) {
                Def::Base(memory) => return Some((memory, cells)),
                Def::Op(Op::Offset { base, index, stride }) => {
                    match self.kernel.as_const(index) {
                        Some(index) => cells.offset += index.to_i128() * i128::from(stride),
                        None => cells.stride = gcd(cells.stride, stride.into()),
                    }
                    address = base;
                }
                _ => return None,
            }
        }
    }

    fn source(&self, pointer: Value) -> Option<&'k str> {
        let kernel = self.kernel;
        match kernel.def(pointer) {
            Def::Param(param) => {
                let Param { name, kind } = &kernel.params[param];
                matches!(kind, ParamKind::Buffer { access: Access::Read, .. }).then_some(name)
            }
            // An empty constant may be a `&mut []`, whose bounds checks keep every store away.
            Def::Base(memory) => {
                let Memory { name, space, size, .. } = &kernel.memories[memory];
                (matches!(space, Space::Constant(_)) && *size > 0).then_some(name)
            }
            _ => self.sources.get(pointer).copied(),
        }
    }

    fn loaded_source(&self, memory: MemoryId, cells: Cells) -> Option<&'k str> {
        let stored = self.cells.get(&memory)?;
        if let (0, Some(&source)) = (cells.stride, stored.get(&cells)) {
            return source;
        }
        let overlapping = stored.iter().filter(|(other, _)| self.is_complete && cells.overlap(**other));
        overlapping.map(|(_, source)| *source).min().flatten()
    }

    /// Follows one flow of a pointer, and tells whether anything was learnt.
    fn apply(&mut self, flow: Flow) -> bool {
        let (source, to) = match flow {
            Flow::Copy { from, to } => (self.source(from), to),
            Flow::Load { from: (memory, cells), to } => (self.loaded_source(memory, cells), to),
            Flow::Store { from, to: (memory, cells) } => {
                let Some(source) = self.source(from) else { return false };
                return self.cells.entry(memory).or_default().insert(cells, Some(source)).flatten().is_none();
            }
        };
        source.is_some_and(|source| self.sources.insert(to, source).is_none())
    }
}
