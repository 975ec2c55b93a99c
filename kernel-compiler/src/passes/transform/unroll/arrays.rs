//! Finds the loops whose unrolling would give a small array or a constant table only constant indices.

use la_arena::ArenaMap;

use super::Labels;
use crate::{
    analysis::{
        dependence::backward_slice,
        provenance::{Origin, Origins, Provenance},
    },
    ir::*,
};

/// The largest array that could stay in registers, of which a thread has 255 of four bytes.
const MAX_ARRAY_BYTES: u64 = 1024;

/// How a kernel uses its arrays.
pub(super) struct Arrays<'a> {
    kernel: &'a Kernel,
    provenance: Provenance,
    /// The addresses of the accesses to each local memory.
    addresses: ArenaMap<MemoryId, Vec<Value>>,
    /// The values that are stored in each local memory.
    stored: ArenaMap<MemoryId, Vec<Value>>,
    /// The arguments of each label's parameter, and the address of each load.
    inputs: ArenaMap<Value, Vec<Value>>,
    /// The conditions of all branches, and the addresses in buffers and in shared memory.
    indices: Vec<Value>,
}

impl<'a> Arrays<'a> {
    pub(super) fn of(kernel: &'a Kernel) -> Self {
        let (provenance, inputs) = (Provenance::of(kernel), kernel.label_arguments());
        let (addresses, stored, indices) = Default::default();
        let mut arrays = Self { kernel, provenance, addresses, stored, inputs, indices };
        kernel.body.for_each_stmt(&mut |stmt| match stmt.kind {
            StmtKind::Effect { effect: Effect::Load { address, .. }, result } => {
                arrays.add_access(address, None);
                arrays.inputs.extend(result.map(|result| (result, vec![address])));
            }
            StmtKind::Effect { effect: Effect::Store { address, value, .. }, .. } => {
                arrays.add_access(address, Some(value));
            }
            StmtKind::Effect { effect: Effect::Atomic { address: index, .. }, .. }
            | StmtKind::If { cond: index, .. } => {
                arrays.indices.push(index);
            }
            StmtKind::Effect { .. } | StmtKind::Let(_) | StmtKind::Block { .. } => {}
        });
        arrays
    }

    fn add_access(&mut self, address: Value, stored: Option<Value>) {
        let Origins::Known(origins) = self.provenance.origins(address) else { return };
        for origin in origins {
            match origin.as_local(self.kernel) {
                Some(memory) => {
                    self.addresses.entry(memory).or_default().push(address);
                    self.stored.entry(memory).or_default().extend(stored);
                }
                None => self.indices.push(address),
            }
        }
    }

    /// Finds the labels whose parameters index a small local memory, where nothing else does but constants.
    pub(super) fn indexing_loops(&self) -> Labels {
        self.addresses.iter().filter_map(|(memory, _)| self.labels_that_index(memory)).flatten().collect()
    }

    /// Finds the labels whose parameters index the arrays and tables from which an address or a branch takes an integer.
    pub(super) fn loops_that_hide_indices(&self) -> Labels {
        let (kernel, mut labels, mut seen) = (self.kernel, Labels::default(), ArenaMap::new());
        backward_slice(self.indices.iter().copied(), |value, pending| {
            match (kernel.def(value), self.inputs.get(value)) {
                _ if kernel.ty(value).is_float() => {}
                (Def::Op(op), _) => op.for_each_operand(|operand| pending.push_back(operand)),
                (Def::Label(_), Some(args)) => pending.extend(args),
                (Def::Effect, Some(address)) => {
                    let Some(Origin::Memory(memory)) = self.provenance.origins(address[0]).single() else { return };
                    if let Space::Constant(_) = kernel.memories[memory].space {
                        labels.extend(self.labels_behind(address).into_iter().flatten());
                    } else if seen.insert(memory, ()).is_none()
                        && let Some(found) = self.labels_that_index(memory)
                    {
                        labels.extend(found);
                        pending.extend(&self.stored[memory]);
                    }
                }
                _ => {}
            }
        });
        labels
    }

    /// Gives `None` unless a memory is local and could dissolve. One index that is known only at run time keeps the whole
    /// memory out of registers, and then unrolling gains nothing.
    fn labels_that_index(&self, memory: MemoryId) -> Option<Vec<Label>> {
        let addresses = self.addresses.get(memory).filter(|_| self.kernel.memories[memory].size <= MAX_ARRAY_BYTES)?;
        self.labels_behind(addresses)
    }

    /// Finds the labels whose parameters `addresses` are computed from, unless an address depends on the launch too.
    fn labels_behind(&self, addresses: &[Value]) -> Option<Vec<Label>> {
        let Self { kernel, inputs, .. } = self;
        // A table or an index array folds away too. A buffer's address ends the search.
        let slice = backward_slice(addresses.iter().copied(), |value, pending| match kernel.def(value) {
            Def::Op(op) => op.for_each_operand(|operand| pending.push_back(operand)),
            _ => pending.extend(inputs.get(value).into_iter().flatten()),
        });
        let mut labels = Vec::new();
        for value in slice {
            match kernel.def(value) {
                Def::Base(memory) if kernel.memories[memory].space == Space::Shared => return None,
                Def::Param(_) | Def::Builtin(_) => return None,
                Def::Effect | Def::Label(_) if !inputs.contains_idx(value) => return None,
                Def::Label(label) => labels.push(label),
                Def::Const(_) | Def::Base(_) | Def::Op(_) | Def::Effect => {}
            }
        }
        Some(labels)
    }
}
