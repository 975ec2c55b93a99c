//! Finds how each access to a buffer moves from one thread to the next along x.

use rustc_hash::FxHashMap;

use crate::{
    analysis::{
        dependence::{Dependence, Through},
        polynomial::Symbol,
        provenance::{Origin, Provenance},
        scalar_evolution::ScalarEvolution,
    },
    ir::*,
};

/// The size of the widest vectorised access, in bytes.
pub(super) const WIDEST_ACCESS: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Movement {
    None,
    /// The access moves by this many bytes, which are few enough that the threads share cache lines.
    Dense(u64),
    /// The access moves by more than a dense one or by an argument, as when each thread has a row.
    Strided,
    /// The access moves in no known way, as through an index from memory.
    Irregular,
}

#[derive(Clone, Copy)]
pub(super) struct BufferAccess {
    pub(super) address: Value,
    pub(super) movement: Movement,
    /// The number of bytes that the access loads, which is zero for a store or an atomic operation.
    pub(super) loaded: u64,
    /// Whether the address depends on more than x, so that its alignment may depend on the arguments.
    pub(super) is_displaced: bool,
}

/// A kernel's accesses to buffers.
pub(super) struct Accesses(FxHashMap<StmtId, BufferAccess>);

impl Accesses {
    pub(super) fn of(kernel: &Kernel, indices: [Value; 3]) -> Self {
        let (evolution, provenance, x) =
            (ScalarEvolution::modular(kernel, &indices), Provenance::of(kernel), indices[0]);
        let (mut along_x, mut accesses) = (Dependence::of(kernel, Through::AllEffects), FxHashMap::default());
        along_x.mark(x, true);
        kernel.body.for_each_stmt(&mut |stmt| {
            let StmtKind::Effect { effect, result } = stmt.kind else { return };
            let (Effect::Load { address, .. } | Effect::Store { address, .. } | Effect::Atomic { address, .. }) =
                effect
            else {
                return;
            };
            if provenance.origins(address).all(|origin| matches!(origin, Origin::Memory(_))) {
                return;
            }
            let polynomial = evolution.polynomial(address);
            let is_opaque = |symbol| matches!(symbol, Symbol::Value(it) if it != x && along_x.get(it));
            let terms: Vec<_> = polynomial.terms().filter(|(symbols, _)| symbols.contains(&Symbol::Value(x))).collect();
            let movement = match terms[..] {
                _ if polynomial.symbols().any(is_opaque) => Movement::Irregular,
                [] => Movement::None,
                // Atomics are never joined.
                [([_], bytes @ 1..=16)] if !matches!(effect, Effect::Atomic { .. }) => Movement::Dense(bytes as u64),
                _ => Movement::Strided,
            };
            let loaded = result.filter(|_| matches!(effect, Effect::Load { .. })).map_or(0, |it| kernel.ty(it).size());
            let is_displaced = polynomial.terms().count() > 1 + terms.len();
            accesses.insert(stmt.id, BufferAccess { address, movement, loaded, is_displaced });
        });
        Self(accesses)
    }

    /// Lists the accesses in a part of the kernel.
    pub(super) fn within(&self, body: &Body) -> Vec<BufferAccess> {
        let mut accesses = Vec::new();
        body.for_each_stmt(&mut |stmt| accesses.extend(self.0.get(&stmt.id)));
        accesses
    }

    /// Lists the accesses in a body's loops, each once for every loop around it.
    pub(super) fn in_loops(&self, body: &Body) -> Vec<BufferAccess> {
        body.loops().iter().flat_map(|inner| self.within(&inner.body)).collect()
    }
}
